"""Score with an exported folder. It needs ONNX Runtime, and not torch."""

from pathlib import Path
from typing import Any, NamedTuple

from common.refusal import Refusal
from models_eval.core.redvqa.assessment import Assessor, Heads, Readout
from models_eval.core.redvqa.moments import Inputs
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.video import VideoLoader

GRAPH = "model.onnx"


class Answer(NamedTuple):
    score: float
    explanation: dict[str, Any]


def feed(inputs: Inputs) -> dict[str, Any]:
    """A batch of one."""
    return {name: array[None] for name, array in inputs._asdict().items()}


class Graph:
    """`threads=0` runs on every core."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin between runs would take the cores from the decoder.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.session = onnxruntime.InferenceSession(
                path.read_bytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise Refusal(f"{path} is missing or damaged. Export the model again.") from error

    def __call__(self, inputs: Inputs) -> Heads:
        return Heads(*(batch[0] for batch in self.session.run(Heads._fields, feed(inputs))))


class Exported:
    def __init__(self, folder: ModelFolder) -> None:
        readout = Readout(**folder.manifest["export"]["readout"])
        self.assessor = Assessor(folder.config, readout, Graph(folder.path / GRAPH))

    def assess(self, clip: Path, loader: VideoLoader) -> Answer:
        return Answer(*self.assessor.assess(clip, loader))

    def assess_against(self, clip: Path, anchor: Path, loader: VideoLoader) -> Answer:
        raise Refusal("RedVQA scores each clip alone. Leave out --anchor.")
