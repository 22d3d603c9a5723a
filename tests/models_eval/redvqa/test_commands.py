import onnx
import pytest

from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.trainer import train
from models_eval.core.training.video import VideoLoader
from tests.support.clips import write_clip
from tests.support.training import LABELS, scores_without_torch, tiny_request

pytestmark = pytest.mark.models


def test_a_compressed_model_exports_to_int8_and_still_ranks(trained, release, tmp_path, nitjury):
    small, int8 = tmp_path / "small", tmp_path / "int8"
    assert "Give --release" in nitjury("compress", trained.path, "--out", small).stderr
    nitjury("compress", trained.path, "--release", release, "--steps", 20, "--out", small)
    folder = ModelFolder(small)
    model = folder.load()
    assert model.scoring_network is model.student
    lessons = [record["train"]["distillation"] for record in folder.history if "train" in record]
    assert sum(lessons[-3:]) < sum(lessons[:3])
    assert folder.results["srcc"] > 0.9

    assert "INT8 needs clips" in nitjury("export", small, "--int8", "--out", int8).stderr
    result = nitjury("export", small, "--int8", "--release", release, "--out", int8)
    assert "ONNX, int8. On 8 validation clips" in result.stderr
    check = ModelFolder(int8).manifest["export"]["check"]
    assert 0.001 < check["moved"] < 10
    assert check["srcc"] > 0.9
    assert LABELS in (int8 / "README.md").read_text()
    assert "is an export" in nitjury("export", int8, "--out", tmp_path / "again").stderr
    assert "has other files" in nitjury("export", small, "--out", int8).stderr
    (int8 / "model.onnx").write_text("damaged")
    assert (
        "Copy the model folder again" in nitjury("score", release / "clips", "--model", int8).stderr
    )


def test_int8_holds_most_weights_of_a_whole_backbone(release, tmp_path, nitjury):
    settings = "stages=6", "cell=32", "frozen.steps=1", "unfrozen.steps=0", "layers=2", "onnx=false"
    folder = train(tiny_request("redvqa", tmp_path / "model", release, settings=settings))
    nitjury(
        "export", folder.path, "--int8", "--clips", release / "clips", "--out", tmp_path / "int8"
    )
    tensors = map(
        onnx.numpy_helper.to_array, onnx.load(tmp_path / "int8" / "model.onnx").graph.initializer
    )
    sizes = [(tensor.size, tensor.dtype == "int8") for tensor in tensors]
    assert sum(size for size, is_int8 in sizes if is_int8) > 0.6 * sum(size for size, _ in sizes)


def test_both_graphs_score_any_shape_as_torch_does_without_torch(trained, tmp_path, nitjury):
    out, clips = tmp_path / "onnx", tmp_path / "clips"
    write_clip(clips / "tall.mp4", "sdr", frames=3, size=(64, 150))
    write_clip(clips / "wide.mp4", "sdr", frames=50, size=(200, 80))
    nitjury("export", trained.path, "--out", out)
    model = trained.load()
    expected = [model.assess(clip, VideoLoader()) for clip in sorted(clips.iterdir())]
    for folder in (trained.path, out):
        printed = scores_without_torch(clips, "--model", folder)
        for ours, theirs in zip(printed, expected, strict=True):
            assert ours["score"] == pytest.approx(theirs.score, abs=0.01)
            assert ours["distortions"] == pytest.approx(theirs.explanation["distortions"], abs=2e-3)


def test_explain_writes_a_page_and_never_over_the_clip(trained, release, tmp_path, nitjury):
    clip, page = tmp_path / "<b>.mp4", tmp_path / "pages" / "why.html"
    clip.write_bytes((release / "clips" / "scene7_noise_3.mp4").read_bytes())
    assert nitjury("explain", clip, "--model", trained.path, "--out", clip).exit_code == 1
    assert nitjury("explain", clip, "--model", trained.path, "--out", page).stdout == f"{page}\n"
    html = page.read_text()
    assert html.count("<rect") == 4 * 5
    for part in ("&lt;b&gt;.mp4", LABELS, "Quality over time", "data:image/jpeg;base64,/9j/"):
        assert part in html
