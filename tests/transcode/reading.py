"""Read outputs back with PyAV alone, so that the product's own decoding is not the judge."""

from fractions import Fraction

import av
import numpy as np


def decoded(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def times(path):
    frames = decoded(path)
    return [Fraction(frame.pts - frames[0].pts) * frame.time_base for frame in frames]


def plane(frame, index=0):
    data = frame.planes[index]
    return np.frombuffer(data, np.uint16).reshape(data.height, -1)[:, : data.width].astype(float)


def side_data(frame):
    return {kind.name for kind in frame.side_data}
