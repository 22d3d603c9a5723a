"""Scenes of coloured light after dark."""

import numpy as np

from nitjury.demo.scenes.paint import (
    Array,
    Canvas,
    Painter,
    bloom,
    lake,
    over,
    ramp,
    skyline,
    smoothstep,
    splat,
    tint,
)

NEON = np.array(
    [(1, 0.02, 0.3), (0.02, 0.65, 1), (1, 0.3, 0.01), (0.3, 0.04, 1), (0.03, 1, 0.35)], np.float32
)


def neon_city(canvas: Canvas) -> Painter:
    """Three rows of towers slide past in the rain, behind lights that are out of focus."""
    random, height, width = canvas.random, canvas.height, canvas.width
    shore = int(0.76 * height)
    mist = np.exp(0.3 * canvas.noise(shore, width, 1.7, stretch=3))[..., None]
    sky = mist * ramp(canvas.y[:shore], {0: (0.5, 0.5, 3), 0.35: (5, 1.5, 13), 0.76: (42, 7, 34)})
    layers = []
    for pixels_a_second, tallest, cell, fog in (
        (24, 0.62, 4, 0.5),
        (48, 0.55, 6, 0.15),
        (72, 0.36, 8, 0),
    ):
        light, mask = skyline(canvas, width + 300, shore, tallest, cell)
        for _ in range(4 * cell):
            _hang_sign(canvas, light, mask, cell)
        light = light[:shore] * (1 - 1.5 * fog) + fog * sky.mean(axis=1, keepdims=True)
        layers.append((pixels_a_second, light, mask[:shore, :, None].repeat(3, axis=2) > 0))
    reflect = lake(canvas, shore)
    rain_x, rain_y, rain_near = random.random((3, 500, 1))
    streak = np.arange(18)
    discs = [(*random.random(4), NEON[index % 4]) for index in range(26)]

    def paint(time: float) -> Array:
        light = np.empty((height, width, 3), np.float32)
        light[:shore] = sky
        for pixels_a_second, towers, mask in layers:
            left = round(pixels_a_second * time)
            view = np.s_[:, left : left + width]
            np.copyto(light[:shore], towers[view], where=mask[view])
        reflect(light, time)
        fall = (rain_y + time * (0.9 + rain_near)) % 1 * height + streak
        drops = tint((rain_near**3 * np.sin(streak / 5.8), (14, 18, 28)))
        splat(light, rain_x * 1.2 * width - 0.2 * fall, fall, drops)
        bloom(light, 0.3)
        for x, y, size, phase, colour in discs:
            centre = (1.2 * x - 0.07 * time * (1 + size)) * width, (1 - 0.6 * y * y) * height
            glow = (10 + 70 * (1 - size) ** 3) * (1 + 0.5 * np.sin(3 * time + 9 * phase))
            _add_disc(light, *centre, (0.025 + 0.06 * size) * height, glow * colour)
        return light

    return paint


def _hang_sign(canvas: Canvas, light: Array, mask: Array, cell: int) -> None:
    """A framed column or row of neon glyphs, if the place drawn for it is on a tower."""
    random = canvas.random
    strokes = np.zeros((int(random.integers(3, 7)), 7, 7), np.float32)
    for glyph in strokes:
        for line in (1, 3, 5):
            glyph[line, random.choice([1, 3]) : random.choice([4, 6])] = random.random() < 0.8
            glyph[random.choice([1, 3]) : random.choice([4, 6]), line] += random.random() < 0.6
    sign = np.pad(np.pad(strokes.reshape(-1, 7).clip(0, 1), 1), 1, constant_values=1)
    sign = np.kron(sign.T if random.random() < 0.25 else sign, np.ones((cell // 3,) * 2))
    for _ in range(8):
        top, left = (
            int(random.integers(a - b)) for a, b in zip(mask.shape, sign.shape, strict=True)
        )
        place = np.s_[top : top + sign.shape[0], left : left + sign.shape[1]]
        if mask[place].all():
            light[place] = tint((sign, 1500 * random.choice(NEON)))
            return


def _add_disc(light: Array, x: float, y: float, radius: float, colour: Array) -> None:
    top, left = max(int(y - radius) - 1, 0), max(int(x - radius) - 1, 0)
    patch = light[top : int(y + radius) + 2, left : max(int(x + radius) + 2, 0)]
    rows, columns = np.arange(patch.shape[0])[:, None], np.arange(patch.shape[1])
    reach = np.hypot(rows + top - y, columns + left - x) / radius
    patch += (smoothstep(1, 0.8, reach) * (0.65 + 0.5 * reach**4))[..., None] * colour


def aurora(canvas: Canvas) -> Painter:
    height, width = canvas.height, canvas.width
    shore = int(0.8 * height)
    x, y = canvas.x, canvas.y[:shore]
    sky = (ramp(canvas.y, {0: (0.15, 0.3, 1.6), 0.8: (0.5, 2.6, 5)}) + canvas.stars(1600))[:shore]

    land, cover = np.zeros_like(sky), np.zeros((shore, width), np.float32)
    for base, rise, brightness in ((0.55, 0.065, 1.3), (0.7, 0.03, 0.3)):
        outline = base + rise * (1.4 * abs(canvas.noise(1, width, 1.75)) - 0.5)
        relief = np.gradient(abs(canvas.noise(shore, width, 2.3, stretch=1.1)), axis=1)
        snow = smoothstep(-0.6, 1.2, relief / relief.std()) * smoothstep(0.2, 0, y - outline)
        mask = canvas.below(outline)[:shore]
        land = over(land, brightness * tint((snow + 0.12, (4, 9, 14))), mask)
        cover = np.maximum(cover, mask)
    spacing, size = canvas.random.random((2, 260, 1))
    pines = (0.79 - 0.07 * size**2 + 9 * abs(x - spacing)).min(axis=0).clip(max=0.79)
    land = over(land, (0.03, 0.08, 0.1), canvas.below(pines)[:shore])
    clear = (1 - np.maximum(cover, canvas.below(pines)[:shore]))[..., None].repeat(3, axis=2)

    rays = np.exp(0.55 * canvas.noise(128, 2048, 1, stretch=1))
    above = np.linspace(-0.2, 4, 1024)
    profile = smoothstep(-0.2, 0.08, above)[:, None].astype(np.float32) * tint(
        (np.exp(-4.6 * above), (7, 60, 9)),
        (np.exp(-((above - 1) ** 2) * 2), (2, 0.1, 3.6)),
        (np.exp(-((above + 0.1) ** 2) * 150), (40, 4, 30)),
    )
    lean = (x - 0.55) / (0.75 + 0.5 * y) + 1
    along = np.linspace(0, 2, 2048, dtype=np.float32)
    column = (lean * 1024).astype(np.int32).clip(0, 2047)
    reflect = lake(canvas, shore)

    def paint(time: float) -> Array:
        glow = sky.copy()
        for index, (level, slope, gain) in enumerate(((0.33, -0.3, 2.4), (0.5, 0.12, 0.5))):
            fold = along + 0.035 * np.sin(17 * along + 1.1 * time + 2 * index)
            hem = level + slope * (along - 1) + 0.06 * np.sin(9 * fold + 0.6 * time + 4 * index)
            hem += 0.015 * np.sin(37 * fold - 2 * time)
            ray = np.interp(fold - 0.03 * time, along, rays[(round(24 * time) + 64 * index) % 128])
            ray = (ray * (1.1 + np.sin(7 * along - 1.5 * time + index))).astype(np.float32)
            rise = (hem.take(column) - y) * (5.4 / (1 + 0.12 * ray)).take(column)
            curtain = profile.take(((rise + 0.2) * (1023 / 4.2)).clip(0, 1023).astype(np.int32), 0)
            glow += curtain * (gain * (ray + 0.15)).take(column)[..., None]
        light = np.empty((height, width, 3), np.float32)
        light[:shore] = glow * clear + land
        reflect(light, time)
        return light

    return paint
