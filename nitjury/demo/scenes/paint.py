"""What the scenes paint with. Light is float32 (height, width, 3): linear BT.2020 RGB in nits."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from scipy import fft, ndimage

Array = np.ndarray
Colour = Sequence[float]
# From a time in seconds to a new array of light.
Painter = Callable[[float], Array]


class Canvas:
    """A picture's size and its seeded randomness. `x` and `y` run from 0 to 1, y downward."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.x = np.linspace(0, 1, width, dtype=np.float32)[None]
        self.y = np.linspace(0, 1, height, dtype=np.float32)[:, None]
        self.random = np.random.default_rng(7)

    def noise(self, height: int, width: int, smoothness: float, stretch: float = 1) -> Array:
        """Tiling fractal noise of unit variance, its features `stretch` times wider than tall."""
        frequency = np.hypot(fft.fftfreq(height)[:, None], stretch * fft.rfftfreq(width))
        spectrum = fft.rfft2(self.random.standard_normal((height, width), np.float32))
        spectrum *= np.hypot(frequency, 3 / max(height, width)) ** -smoothness
        spectrum[0, 0] = 0
        noise = fft.irfft2(spectrum, (height, width))
        return noise / noise.std()

    def below(self, outline: Array) -> Array:
        """A soft-edged mask of all that lies under a y for each column."""
        return np.clip((self.y - outline) * self.height, 0, 1).astype(np.float32)

    def distance(self, x: float, y: float, stretch: float = 1) -> Array:
        """From a point, in picture heights, with horizontal distances divided by `stretch`."""
        return np.hypot((self.x - x) * self.width / self.height / stretch, self.y - y)

    def stars(self, count: int) -> Array:
        sky = np.zeros((self.height, self.width, 3), np.float32)
        x, y, size, warmth = self.random.random((4, count))
        colours = ramp(warmth, {0: (0.6, 0.8, 1.3), 1: (1.2, 1, 0.7)})
        splat(sky, x * self.width, y * self.height, colours * (6 + 500 * size**24)[:, None])
        return sky


def ramp(position: Array, stops: dict[float, Colour]) -> Array:
    """Colours interpolated between stops, on a new last axis."""
    channels = [np.interp(position, list(stops), c) for c in zip(*stops.values(), strict=True)]
    return np.stack(channels, axis=-1).astype(np.float32)


def tint(*layers: tuple[Array, Colour]) -> Array:
    """The sum of grey layers, each times its colour."""
    greys = np.stack([grey for grey, _ in layers], dtype=np.float32)
    colours = np.array([colour for _, colour in layers], np.float32)
    return (greys.reshape(len(layers), -1).T @ colours).reshape(*greys.shape[1:], 3)


def over(back: Array, front: Array | Colour, mask: Array) -> Array:
    return back + (np.asarray(front, np.float32) - back) * mask[..., None]


def smoothstep(low: float, high: float, value: Array) -> Array:
    share = np.clip((value - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def sample(image: Array, rows: Array, columns: Array) -> Array:
    """The pixels of `image` at positions that are clipped to it."""
    height, width = image.shape[:2]
    row = np.clip(rows, 0, height - 1).astype(np.int32)
    column = np.clip(columns, 0, width - 1).astype(np.int32)
    return image.reshape(height * width, *image.shape[2:]).take(row * width + column, axis=0)


def splat(light: Array, x: Array, y: Array, colours: Array) -> None:
    """Add points of light at pixel positions, each shared among its four nearest pixels."""
    height, width = light.shape[:2]
    inside = (x >= 0) & (x < width - 1) & (y >= 0) & (y < height - 1)
    (right, column), (down, row) = np.modf(x[inside]), np.modf(y[inside])
    corner = 3 * (row * width + column).astype(np.intp)
    places = corner + 3 * np.array([[0], [1], [width], [width + 1]])
    shares = np.stack(
        [(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right]
    )
    for channel, values in enumerate(colours[inside].T):
        added = (shares * values).astype(np.float32)
        np.add.at(light.reshape(-1), places.ravel() + channel, added.ravel())


def bloom(light: Array, strength: float) -> None:
    """Add the halo that a lens puts around bright things. Sizes are multiples of 4."""
    height, width = light.shape[:2]
    rows = light[::4] + light[1::4] + light[2::4] + light[3::4]
    small = (rows[:, ::4] + rows[:, 1::4] + rows[:, 2::4] + rows[:, 3::4]) * (strength / 32)
    for channel in range(3):
        near = ndimage.gaussian_filter(small[..., channel], 1.2)
        halo = Image.fromarray(near + ndimage.gaussian_filter(near, 7))
        light[..., channel] += np.asarray(halo.resize((width, height), Image.Resampling.BILINEAR))


def lake(canvas: Canvas, shore: int) -> Callable[[Array, float], None]:
    """A function that paints a rippling mirror image below the row `shore`."""
    depth = np.arange(canvas.height - shore, dtype=np.float32)[:, None]
    first, second = (canvas.noise(len(depth), canvas.width, 0.7, stretch=14) for _ in range(2))
    swell, columns = 1 + depth / 22, canvas.x * canvas.width

    def reflect(light: Array, time: float) -> None:
        wave = first * float(np.cos(4 * time)) + second * float(np.sin(4 * time))
        rows = shore - 1 - 2.2 * depth + 2 * swell * wave
        light[shore:] = 0.4 * sample(light[:shore], rows, columns + 0.7 * swell * wave)

    return reflect


def skyline(
    canvas: Canvas, width: int, ground: int, tallest: float, cell: int
) -> tuple[Array, Array]:
    """The light and mask of towers that stand on `ground`, a window every `cell` pixels."""
    random = canvas.random
    light = np.zeros((canvas.height, width, 3), np.float32)
    mask = np.zeros(light.shape[:2], np.float32)
    pane = np.pad(
        np.ones((cell // 2, cell - 1 - cell // 3)), ((cell - cell // 2, 0), (1, cell // 3))
    )
    left = 0
    while (left + 12 * cell) < width:
        bays = int(random.integers(5, 12))
        floors = int(tallest * canvas.height / cell * (0.25 + 0.75 * random.random() ** 2))
        lit = random.random((floors, bays)) ** 7 * random.random((floors, 1))
        colour = [(420, 250, 90), (150, 300, 420), (400, 330, 220)][random.integers(3)]
        top, right = ground - floors * cell, left + bays * cell
        light[top:ground, left:right] = tint((np.kron(lit + 0.002, pane), colour)) + 0.15
        mask[top:ground, left:right] = 1
        mask[top - cell : top, left + cell : right - cell] = 1
        mask[top - int(random.integers(1, 6)) * cell : top, (left + right) // 2] = 1
        left = right + int(random.integers(0, 2 * cell))
    return light, mask
