import pytest

from tests.support.clips import P3_1000_NITS, write_clip
from tests.transcode.reading import decoded, plane, side_data
from transcode.core import mp4


# BT.2408: graphics white is 203 nits, 58% in PQ (code 573) and 75% in HLG (code 721).
@pytest.mark.parametrize(
    ("source", "code", "to", "expected", "tags"),
    [
        ("pq", 573, "hlg", 721, (9, 18, 9)),
        ("hlg", 721, "pq", 573, (9, 16, 9)),
        ("sdr", 940, "hlg", 721, (9, 18, 9)),
        ("pq", 64, "sdr", 64, (1, 1, 1)),
    ],
)
def test_a_conversion_changes_codes_and_tags(nitjury, tmp_path, source, code, to, expected, tags):
    clip = write_clip(tmp_path / "clip.mp4", source, frames=3, planes=(code, 512, 512), crf=0)
    assert nitjury("convert", clip, "--to", to, "--out", tmp_path / "new/out.mp4").exit_code == 0
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["out.mp4"]
    frame = decoded(tmp_path / "new/out.mp4")[0]
    assert (frame.color_primaries, frame.color_trc, frame.colorspace) == tags
    assert plane(frame).mean() == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("to", ["sdr", "hlg"])
def test_hdr10_data_does_not_outlive_pq(nitjury, tmp_path, to):
    clip = write_clip(tmp_path / "clip.mp4", frames=3, mastering=P3_1000_NITS, max_cll="900,300")
    nitjury("convert", clip, "--to", to, "--out", tmp_path / "out.mp4")
    assert side_data(decoded(tmp_path / "out.mp4")[0]) == set()
    assert not mp4.sample_entry(tmp_path / "out.mp4")[1].keys() & {b"mdcv", b"clli"}
