"""Scenes of sunlight on water."""

import numpy as np
from scipy import fft, ndimage

from nitjury.demo.scenes.paint import Array, Canvas, Painter, over, ramp, sample, smoothstep, tint


def sunset(canvas: Canvas) -> Painter:
    horizon = int(0.56 * canvas.height)
    sun = canvas.distance(0.62, 0.47)[:horizon]
    haze = canvas.distance(0.62, 0.5, stretch=2.6)[:horizon]
    y = canvas.y[:horizon]
    stops = {
        0: (1.5, 9, 32),
        0.18: (10, 15, 44),
        0.34: (60, 26, 38),
        0.48: (130, 34, 8),
        0.56: (100, 12, 2),
    }
    clear = ramp(y, dict(stops)) + tint(
        (np.exp(-haze * 11), (520, 180, 6)),
        (np.exp(-sun * 30), (2200, 1050, 170)),
        (smoothstep(0.036, 0.032, sun), (3000, 2600, 1300)),
    )

    # Clouds lie on a plane, so they flatten toward the horizon. Their undersides catch the sun.
    far = 1 / (0.68 - y)
    plane = np.broadcast_arrays(190 * far, 170 * far * (canvas.x - 0.5))
    density = ndimage.map_coordinates(
        canvas.noise(768, 768, 1.55), plane, order=1, mode="grid-wrap"
    )
    lit = smoothstep(-0.5, 0.9, density - np.roll(density, -5, axis=0) + 0.5 * (0.9 - density))
    warmth = np.exp(-haze * 4.5)
    cloud = tint(
        (np.ones_like(lit), (5, 4, 10)), (warmth, (45, 12, 8)), (lit * warmth, (560, 90, 24)),
        (lit * warmth**3, (500, 420, 0)),
    )  # fmt: skip
    cover = smoothstep(0.0, 1.0, density) * smoothstep(0.52, 0.36, y)
    sky = over(clear, cloud, cover)
    for reach, rise, colour in ((0.5, 0.07, (34, 13, 15)), (0.33, 0.14, (2.5, 1.5, 3.5))):
        slope = smoothstep(reach, 0, canvas.x) ** 0.7 + smoothstep(0.8, 1.4, canvas.x)
        outline = 0.561 - rise * slope * (1 + 0.14 * canvas.noise(1, canvas.width, 1.2))
        sky = over(sky, colour, canvas.below(outline)[:horizon])

    depth = canvas.y[horizon:] - 0.56 + 0.035
    plane = np.broadcast_arrays(150 / depth, 210 / depth * (canvas.x - 0.5))
    speeds = np.array([2.2, 3.6, 5.5])
    waves = np.stack(
        [
            ndimage.map_coordinates(part, plane, order=1, mode="grid-wrap").ravel()
            for length in (70, 24, 9)
            for part in _wave_train(canvas, 512, length)
        ]
    )
    mirrored = ndimage.gaussian_filter(sky, (2, 7, 0))
    rows, columns = horizon - 14 - (depth - 0.035) * 0.5 * canvas.height, canvas.x * canvas.width
    roughness = 0.13 * canvas.height * depth**0.5

    def paint(time: float) -> Array:
        phases = np.stack([np.cos(speeds * time), np.sin(speeds * time)], 1).astype(np.float32)
        tilt = (phases.ravel() @ waves).reshape(-1, canvas.width) * 0.6
        across = (phases[:, ::-1].ravel() @ waves).reshape(tilt.shape)
        sea = sample(
            mirrored, rows - roughness * (2.2 * tilt + 0.8), columns + 130 * depth * across
        )
        sea *= np.clip(0.55 - 0.6 * depth - 0.13 * tilt, 0.07, 1)[..., None]
        return np.concatenate([sky, sea])

    return paint


def _wave_train(canvas: Canvas, size: int, length: float) -> tuple[Array, Array]:
    """Waves near one length, and the same a quarter period on. A mix of the two travels."""
    down, across = fft.fftfreq(size)[:, None] * length, fft.fftfreq(size) * length
    spectrum = np.exp(-3 * (down - 1) ** 2 - 1.6 * across**2)
    waves = fft.ifft2(spectrum * np.exp(2j * np.pi * canvas.random.random((size, size))))
    waves = (waves / waves.real.std()).astype(np.complex64)
    return waves.real, waves.imag


def pool(canvas: Canvas) -> Painter:
    """A mosaic floor under ripples, which bend the view of it and focus sunlight on it."""
    height, width = canvas.height, canvas.width
    rows, columns = np.indices((height, width), np.float32)

    # The floor is drawn at three times the size, so that it can be sampled between pixels.
    down, across = np.indices((3 * height, 3 * width), np.float32) / 42
    u, v = 0.94 * across + 0.34 * down, 0.94 * down - 0.34 * across + 20
    tile_u, tile_v = np.floor(u), np.floor(v)
    ring = np.hypot(tile_u - 32, tile_v - 22)
    shade = sample(canvas.random.random((80, 80)), tile_v, tile_u) * 0.55
    shade += 0.45 * (np.cos(ring * 0.8) > -0.3) + 2 * (ring < 3.3)
    tiles = ramp(
        shade,
        {0: (1, 9, 60), 0.45: (3, 42, 95), 1: (18, 92, 100), 2: (120, 45, 8), 3: (150, 110, 20)},
    )
    grout = smoothstep(0.4, 0.47, np.maximum(abs(u - tile_u - 0.5), abs(v - tile_v - 0.5)))
    floor = over(tiles, (34, 80, 92), grout)

    wave_y, wave_x = fft.fftfreq(height)[:, None], fft.rfftfreq(width)
    frequency = np.hypot(wave_y, wave_x)
    surface = np.exp(
        -((frequency * 62 - 0.7) ** 2) * 2.2 + 2j * np.pi * canvas.random.random(frequency.shape)
    )
    surface = (surface / fft.irfft2(surface * 1j * wave_x).std()).astype(np.complex64)
    speed = (24 * np.sqrt(frequency)).astype(np.float32)

    def paint(time: float) -> Array:
        now = 1j * surface * (np.cos(speed * time) + 1j * np.sin(speed * time))
        slope_y, slope_x = (fft.irfft2(now * wave.astype(np.float32)) for wave in (wave_y, wave_x))
        lands_y, lands_x = rows + 7 * slope_y, columns + 7 * slope_x
        (down, row), (right, column) = (
            np.modf(v + n) for v, n in ((lands_y, height), (lands_x, width))
        )
        row, column = row.astype(np.int32), column.astype(np.int32)
        rays = np.zeros(height * width)
        for step_y, share_y in enumerate((1 - down, down)):
            for step_x, share_x in enumerate((1 - right, right)):
                places = (row + step_y) % height * width + (column + step_x) % width
                rays += np.bincount(places.ravel(), (share_y * share_x).ravel(), len(rays))
        caustics = ndimage.gaussian_filter(rays.reshape(height, width).astype(np.float32), 0.8)
        light = sample(floor, 3 * rows + 7 * slope_y, 3 * columns + 7 * slope_x)
        light *= (0.4 + 0.55 * caustics)[..., None]
        glints = smoothstep(0.05, 0, (slope_x - 2) ** 2 + (slope_y + 1.2) ** 2)
        return light + tint(
            (np.maximum(caustics - 1.6, 0), (42, 44, 26)), (glints, (900, 880, 800))
        )

    return paint
