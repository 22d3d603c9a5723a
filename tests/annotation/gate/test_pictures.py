import io
import math
import random

import av
import numpy as np
import pytest

from annotation.core.gate.pictures import acuity_ring, colour_plate, plate_colours
from annotation.core.gate.steps import CLIP_FRAMES, Acuity
from annotation.gate.clips import KINDS, clip_bytes


def emptiest_direction(ink, radius):
    """The cell towards which a ring of this radius has the least ink."""
    y, x = np.indices(ink.shape) - (np.argwhere(ink > 0.3).min() + np.argwhere(ink > 0.3).max()) / 2

    def ink_towards(cell):
        angle = math.atan2(cell // 3 - 1, cell % 3 - 1)
        distance = np.hypot(x - radius * math.cos(angle), y - radius * math.sin(angle))
        return np.average(ink, weights=np.exp(-((4 * distance / radius) ** 2)))

    return min(Acuity.cells, key=ink_towards)


@pytest.mark.parametrize("cell", Acuity.cells)
def test_rings_open_towards_the_right_answer(cell):
    for ratio in (1, 1.25, 2, 3):
        ink = 1 - np.array(acuity_ring(cell, ratio)) / 255
        assert emptiest_direction(ink, 2 * 1.56 * ratio) == cell
    plate = np.array(colour_plate(cell, 0, random.Random(cell))).astype(int)
    assert emptiest_direction((plate[..., 0] > plate[..., 1] + 20).astype(float), 94) == cell


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("cone", "deficiency"), [(0, "Protanomaly"), (1, "Deuteranomaly")])
def test_a_dichromat_in_machados_model_cannot_tell_figure_from_ground(cone, deficiency):
    import colour

    def hue_difference(rgb):
        lab = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(rgb, apply_cctf_decoding=False))
        return np.hypot(*(lab[0, 1:] - lab[1, 1:]))

    colours = plate_colours(cone)
    seen = colours @ colour.matrix_cvd_Machado2009(deficiency, 1).T
    assert colours.min() > 0 and hue_difference(colours) > 20
    assert hue_difference(seen) < 1


@pytest.mark.parametrize("codec", ["av1", "hevc", "vp9"])
def test_clips_are_silent_ten_bit_and_tagged(client, codec):
    for kind, transfer in KINDS:
        content = client.get(f"/check/clips/{kind}-{transfer}-{codec}.mp4").content
        with av.open(io.BytesIO(content)) as container:
            assert [one.codec.canonical_name for one in container.streams] == [codec]
            frames = list(container.decode(video=0))
        assert len(frames) == CLIP_FRAMES and frames[0].format.name == "yuv420p10le"
        assert frames[0].color_trc == {"pq": 16, "sdr": 1}[transfer]
        if kind == "bright":
            assert abs(np.median(np.asarray(frames[-1].planes[0]).view(np.uint16)) - 940) <= 1


def test_a_clip_is_encoded_once(monkeypatch):
    first = clip_bytes("moving", "pq", "av1")
    clip_bytes.cache_clear()
    monkeypatch.delattr("annotation.core.gate.clips.write_clip")
    assert clip_bytes("moving", "pq", "av1") == first
