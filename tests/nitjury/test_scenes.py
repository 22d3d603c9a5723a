import av
import pytest
from av.sidedata.sidedata import Type

from ingest.core.descriptors import Descriptors
from ingest.core.picture import Picture
from nitjury.demo.scenes import SCENES, draw_clip


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.name)
def test_each_scene_is_tagged_hdr_with_highlights_wide_gamut_and_motion(scene, tmp_path):
    with av.open(draw_clip(scene, tmp_path, frames=3)) as container:
        assert container.streams.video[0].average_rate == 24
        frames = list(container.decode(video=0))
    first = frames[0]
    assert (len(frames), first.format.name) == (3, "yuv420p10le")
    assert (first.width, first.height) == scene.size
    assert (first.color_primaries, first.colorspace, first.color_range) == (9, 9, 1)
    assert first.color_trc == {"pq": 16, "hlg": 18}[scene.transfer]
    for kind in (Type.MASTERING_DISPLAY_METADATA, Type.CONTENT_LIGHT_LEVEL):
        assert (first.side_data.get(kind) is not None) == (scene.transfer == "pq")
    descriptors = Descriptors()
    for frame in frames:
        descriptors.add(Picture.from_frame(frame))
    result = descriptors.result()
    assert result["peak_luminance"] > 400
    assert result["outside_bt709"] > 0.01
    assert result["si"] > 20
    assert result["ti"] > 2


def test_a_scene_is_the_same_each_time(tmp_path):
    first = draw_clip(SCENES[3], tmp_path, frames=2).read_bytes()
    assert draw_clip(SCENES[3], tmp_path, frames=2).read_bytes() == first
