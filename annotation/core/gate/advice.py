"""What to tell someone who failed a check, for their own system and browser."""

from dataclasses import dataclass

from annotation.core.gate.device import Device
from annotation.core.gate.requirements import CODECS, Requirements

REASONS = {
    "no_hdr": "HDR is off or not available",
    "small_screen": "The screen is too small",
    **{f"no_{codec}": f"The browser cannot play {name} video" for codec, name in CODECS.items()},
    "slow_connection": "The connection is too slow",
    "no_headroom": "Highlights are no brighter than white",
    "too_close": "Too close to the screen",
    "too_far": "Too far from the screen",
    "distance_unclear": "The distance measurements disagree",
    "acuity": "Fine detail was not seen",
    "colour_vision": "Some colours were not told apart",
}

TURN_HDR_ON = {
    "windows": [
        "In Windows, open Settings, then System, then Display, and select this screen.",
        "Turn on “Use HDR”. If there is no such switch, this screen or its cable cannot show HDR.",
        "On a laptop, plug in the charger: Windows may turn HDR off on battery.",
    ],
    "macos": [
        "On your Mac, open System Settings, then Displays.",
        "For an external screen, turn on “High Dynamic Range”. For a MacBook Pro's own screen, "
        "choose the preset “Apple XDR Display”.",
        "Plug in the charger, and turn off Low Power Mode under Battery.",
    ],
    "ios": [
        "On your iPhone or iPad, open Settings, then Battery, and turn off Low Power Mode.",
        "Install any system update, and let the device cool if it is warm.",
        "HDR needs an iPhone with an OLED screen, or an iPad Pro with an XDR screen.",
    ],
    "android": [
        "In Android's Settings, turn off Battery Saver.",
        "Search Settings for “HDR”, and turn on what you find, such as “Enhanced HDR brightness” "
        "or “Super HDR”.",
        "Install any system update. Many phones show HDR in apps but not in a browser.",
    ],
    "chromeos": [
        "Install any ChromeOS update, and plug in the charger.",
        "Few Chromebooks have an HDR screen. If you have an HDR monitor, connect it directly, "
        "and turn on HDR in the monitor's own menu.",
    ],
    "linux": [
        "On Linux, log in to a Wayland session of KDE Plasma 6, or of GNOME 48 or later. "
        "X11 has no HDR.",
        "Open the display settings, and turn on HDR for this screen.",
    ],
    "other": ["Open your device's display settings, and turn on HDR."],
}
HEADROOM = {
    "windows": "In Settings, under Display, then HDR, lower “SDR content brightness” to a third.",
    "other": "Set the screen's brightness to about half: at full brightness, white is already as "
    "bright as the screen can go.",
}
GOOD_BROWSER = {"macos": "Safari or Chrome", "ios": "Safari", "windows": "Chrome or Edge"}
DECODERS = {
    ("hevc", "windows"): "Use Chrome, or install “HEVC Video Extensions” from the Microsoft Store "
    "for Edge. Both need a graphics chip that decodes HEVC.",
    ("hevc", "macos"): "Open this page in Safari.",
    ("hevc", "linux"): "Few browsers on Linux play HEVC. Use a phone, a Mac or a Windows computer.",
    ("av1", "macos"): "Open this page in Chrome. Safari plays AV1 only on an M3 chip or later.",
    ("av1", "ios"): "AV1 needs an iPhone 15 Pro or later, or an iPad with an M4 chip or later. "
    "On an older one no browser can play it: use a computer.",
    ("vp9", "macos"): "Open this page in Chrome.",
}
PLAIN_STEPS = {
    "too_close": ["Sit back, to about three times the height of the screen."],
    "too_far": [
        "Move closer, to about three times the height of the screen.",
        "Make this window as wide as the screen, or turn your phone sideways.",
    ],
    "distance_unclear": [
        "Keep your head still and your right eye covered.",
        "Look only at the cross, and stop as soon as the dot vanishes.",
    ],
    "acuity": [
        "Put on any glasses or lenses that you use for a screen.",
        "Sit at your usual distance, with the browser's zoom at 100%.",
    ],
    "colour_vision": [
        "Turn off night light, colour filters and any extension that darkens pages.",
        "Take off tinted glasses. This is not a medical test.",
    ],
}


@dataclass(frozen=True)
class Problem:
    code: str
    title: str
    steps: list[str]


def problem(code: str, device: Device, needs: Requirements) -> Problem:
    return Problem(code, REASONS[code], _steps(code, device, needs))


def _steps(code: str, device: Device, needs: Requirements) -> list[str]:
    match code:
        case "no_hdr":
            return [*TURN_HDR_ON[device.system], *_browser_steps(device)]
        case "no_headroom":
            return [
                HEADROOM.get(device.system, HEADROOM["other"]),
                "Move out of bright light, and turn off night light and any battery saver.",
                *TURN_HDR_ON[device.system],
            ]
        case "small_screen":
            return [
                f"This screen has {device.screen_long} by {device.screen_short} pixels, and "
                f"{_least_screen(needs)} are needed.",
                "Set the browser's zoom to 100% and the screen to its highest resolution, "
                "or use a larger screen.",
            ]
        case "slow_connection":
            return [
                f"At least {needs.min_mbps:g} Mbit/s is needed. Pause downloads and other video.",
                "Move closer to your router, or use a cable.",
            ]
        case _ if code in PLAIN_STEPS:
            return PLAIN_STEPS[code]
    return [
        DECODERS.get(
            (code.removeprefix("no_"), device.system),
            f"Open this page in the latest {_good_browser(device)}.",
        ),
        "If your browser has a setting for graphics acceleration, turn it on and restart it.",
    ]


def _good_browser(device: Device) -> str:
    return GOOD_BROWSER.get(device.system, "Chrome")


def _browser_steps(device: Device) -> list[str]:
    steps = []
    if device.system not in ("ios", "android"):
        steps.append("If you have several screens, move this window to the HDR one.")
    if device.system == "ios":
        return steps  # Every browser there has Safari's engine.
    if device.browser in ("firefox", "samsung", "other"):
        steps.append(
            f"This browser may not show HDR here. Open the same link in {_good_browser(device)}."
        )
    elif device.browser != "safari" and device.system != "android":
        steps.append(
            f"Update {device.browser.title()}, and in its settings, under System, turn on "
            "graphics acceleration."
        )
    return steps


def _least_screen(needs: Requirements) -> str:
    long, short = needs.min_screen_long, needs.min_screen_short
    if long and short:
        return f"at least {long} by {short}"
    return f"at least {long or short} on the {'longer' if long else 'shorter'} side"
