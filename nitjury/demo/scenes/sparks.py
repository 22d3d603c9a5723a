"""Scenes of burning particles."""

import numpy as np

from nitjury.demo.scenes.paint import (
    Array,
    Canvas,
    Painter,
    bloom,
    lake,
    over,
    ramp,
    sample,
    skyline,
    smoothstep,
    splat,
    tint,
)

# When each shell bursts, where, how wide, and in what colour.
SHELLS = (
    (-1.0, 0.27, 0.30, 0.30, (1, 0.42, 0.07)),
    (-0.6, 0.72, 0.27, 0.26, (1, 0.02, 0.12)),
    (-0.35, 0.50, 0.42, 0.17, (0.05, 0.4, 1.4)),
    (0.2, 0.13, 0.46, 0.15, (0.04, 0.9, 0.2)),
    (0.45, 0.52, 0.24, 0.30, (0.7, 0.06, 1.2)),
    (0.7, 0.86, 0.42, 0.19, (1, 0.5, 0.1)),
    (1.2, 0.30, 0.30, 0.25, (0.04, 0.8, 1)),
    (1.5, 0.70, 0.30, 0.27, (1, 0.1, 0.02)),
)


def fireworks(canvas: Canvas) -> Painter:
    random, height, width = canvas.random, canvas.height, canvas.width
    shore = int(0.8 * height)
    smoke = np.exp(0.35 * canvas.noise(height, width, 1.6, stretch=2))[..., None]
    sky = smoke * ramp(canvas.y, {0: (0.1, 0.15, 0.8), 0.55: (0.7, 0.7, 3), 0.8: (7, 3, 6)})
    towers, mask = skyline(canvas, width + 60, shore, 0.17, 4)
    backdrop = over(sky, 0.6 * towers[:, :width], mask[:, :width])
    directions = random.standard_normal((len(SHELLS), 3, 190, 1))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    directions *= random.choice([1, 0.96, 0.92, 0.5], (len(SHELLS), 1, 190, 1))
    trail = np.linspace(0, 1, 56)
    reflect = lake(canvas, shore)

    def paint(time: float) -> Array:
        light = backdrop.copy()
        for (start, x, y, radius, colour), (across, down, _) in zip(
            SHELLS, directions, strict=True
        ):
            if not 0 < (age := time - start) < 2.4:
                continue
            ages = age - trail * min(0.75 * age, 0.7)
            reach = radius * height * (1 - np.exp(-2.3 * ages))
            heat = float(smoothstep(2.4, 0.9, np.array(age))) * radius * min(1, 4 * age)
            glitter = heat * random.exponential(1, (len(across), len(trail)))
            colours = tint(
                (1500 * glitter * (1 - trail) ** 2, colour),
                (5000 * glitter * (trail < 0.03), (1, 0.85, 0.65)),
            )
            rows = y * height + down * reach + 0.03 * height * ages**2
            splat(light, x * width + across * reach, rows, colours)
        bloom(light, 0.25)
        reflect(light, time)
        return light

    return paint


def campfire(canvas: Canvas) -> Painter:
    random, height, width = canvas.random, canvas.height, canvas.width
    x, y = canvas.x, canvas.y
    glow = np.exp(-5.5 * canvas.distance(0.5, 0.76))
    night = ramp(y, {0: (0.2, 0.5, 2.4), 0.7: (0.4, 0.5, 1.2)}) + 0.4 * canvas.stars(400)
    bark = np.exp(0.5 * canvas.noise(height, width, 0.9, stretch=0.15))
    for place, girth, lean in random.random((9, 3)):
        trunk = smoothstep(
            0.004, 0, abs(x - place + 0.08 * (lean - 0.5) * y) - 0.03 * girth * (0.5 + y)
        )
        night = over(night, tint((bark * glow * girth, (22, 6, 1.2))), trunk)
    cracks = smoothstep(0.45, 0, abs(canvas.noise(height, width, 1.2, stretch=2)))
    coals = cracks * np.exp(-((canvas.distance(0.5, 0.87, stretch=3.6) / 0.045) ** 2))
    earth = np.exp(0.6 * canvas.noise(height, width, 0.8, stretch=3)) * glow**2
    ground = canvas.below(0.79 + 0.004 * canvas.noise(1, width, 1))
    backdrop = over(night, tint((earth, (70, 18, 3)), (coals, (900, 110, 4))), ground)
    backdrop += tint((glow**2, (36, 7, 0.8)))

    logs, cover = np.zeros_like(backdrop), np.zeros((height, width), np.float32)
    for centre, level, slope in ((0.36, 0.83, -0.3), (0.66, 0.835, 0.33), (0.5, 0.87, 0.05)):
        side = (y - level - slope * (x - centre)) / 0.022
        mask = smoothstep(1, 0.94, side**4 + ((x - centre) / 0.23) ** 20 + 0.15 * bark - 0.2)
        heat = cracks**3 * np.exp(-(((x - 0.5) / 0.16) ** 2))
        rim = bark * glow * np.exp(-2 * side.clip(-1, 1))
        logs = over(logs, tint((rim, (7, 2, 0.5)), (heat, (420, 42, 1))), mask)
        cover = np.maximum(cover, mask)
    clear = (1 - 0.92 * cover)[..., None].repeat(3, axis=2)

    swirl, tongues = (
        canvas.noise(height, width, s, stretch=k) for s, k in ((2.2, 0.8), (1.6, 0.35))
    )
    tongues = np.tile(tongues, (2, 1))
    stops = {
        0: (0, 0, 0),
        0.1: (30, 2, 0),
        0.3: (240, 36, 1),
        0.6: (750, 220, 12),
        1: (2400, 1300, 260),
    }
    fire = ramp(np.linspace(0, 1, 1024), dict(stops))
    fuel, foot = 0.95 - 2.1 * (0.85 - y).clip(0), smoothstep(0.88, 0.82, y)
    born, drift, pace, phase, size = random.random((5, 260, 1))
    blur = np.linspace(0, 0.05, 16)

    def paint(time: float) -> Array:
        bend = np.roll(swirl, -round(260 * time), axis=0) * (0.92 - y)
        rows = y * height + 430 * time % height
        flicker = sample(tongues, rows, x * width + 40 * bend)
        heat = (fuel - 13 * (x - 0.5 + 0.1 * bend) ** 2 + 0.2 * flicker) * foot
        light = fire.take((heat * 800).clip(0, 1023).astype(np.int32), axis=0)
        light += backdrop
        light *= clear
        light += logs
        age = (2.5 * born + time) % 2.5 - blur
        across = (
            0.5 + (drift - 0.5) * (0.3 + 0.45 * age) + 0.04 * age * np.sin(4 * age + 20 * phase)
        )
        burn = (0.05 + size**4) * (1 - age / 2.5) ** 2
        colours = tint((burn, (2200, 380, 12)), (burn**2, (800, 900, 150)))
        splat(light, across * width, (0.78 - age * (0.18 + 0.3 * pace)) * height, colours)
        bloom(light, 0.15)
        return light

    return paint
