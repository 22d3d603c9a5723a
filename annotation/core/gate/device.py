"""A browser's report of its display, and whether that display will do."""

import hashlib
import json
from dataclasses import dataclass

from annotation.core.gate.fields import field, number
from annotation.core.gate.requirements import Requirements

# The first match wins: Android also says Linux, Edge also says Chrome, and Chrome also says Safari.
SYSTEMS = {
    "ios": ("iPhone", "iPad"),
    "android": ("Android",),
    "chromeos": ("CrOS",),
    "windows": ("Windows",),
    "macos": ("Macintosh",),
    "linux": ("Linux",),
}
BROWSERS = {
    "edge": ("Edg/", "EdgA/", "EdgiOS/"),
    "firefox": ("Firefox/", "FxiOS/"),
    "samsung": ("SamsungBrowser/",),
    "chrome": ("Chrome/", "CriOS/"),
    "safari": ("Safari/",),
}
# Browsers round the screen to whole CSS pixels, so a scaled screen can read a little short.
ROUNDING_PIXELS = 4


@dataclass(frozen=True)
class Device:
    system: str
    browser: str
    hdr: bool
    screen_long: int
    screen_short: int
    pixel_ratio: float
    fingerprint: str


def read_device(report: object) -> Device:
    agent = field(report, "user_agent", str)
    touch = field(report, "touch", bool)
    ratio = number(report, "pixel_ratio", 0.1, 16)
    short, long = sorted(round(number(report, side, 1, 50_000)) for side in ("width", "height"))
    # Firefox draws pages in SDR and video in HDR, so it may answer only the second query.
    ranges = [field(report, query, bool) for query in ("dynamic_range", "video_dynamic_range")]
    system = _first_match(SYSTEMS, agent)
    if touch and system == "macos":  # An iPad asks for desktop sites by default.
        system = "ios"
    return Device(
        system=system,
        browser=_first_match(BROWSERS, agent),
        hdr=any(ranges),
        screen_long=round(long * ratio),
        screen_short=round(short * ratio),
        pixel_ratio=ratio,
        fingerprint=hashlib.sha256(json.dumps([agent, touch, short, long]).encode()).hexdigest(),
    )


def _first_match(marks: dict[str, tuple[str, ...]], agent: str) -> str:
    return next((name for name in marks if any(mark in agent for mark in marks[name])), "other")


def display_faults(device: Device, needs: Requirements) -> list[str]:
    faults = {
        "no_hdr": needs.hdr and not device.hdr,
        "small_screen": device.screen_short + ROUNDING_PIXELS < needs.min_screen_short
        or device.screen_long + ROUNDING_PIXELS < needs.min_screen_long,
    }
    return [code for code, found in faults.items() if found]
