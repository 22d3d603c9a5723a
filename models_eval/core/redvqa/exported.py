"""RedVQA from its ONNX graph, without torch."""

from collections.abc import Callable

from models_eval.core.redvqa.assessment import Assessor, Heads, Readout
from models_eval.core.redvqa.moments import Inputs
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.graph import Graph


def network_of(graph: Graph) -> Callable[[Inputs], Heads]:
    return lambda inputs: Heads(*graph(**inputs._asdict())[: len(Heads._fields)])


def assessor_of(folder: ModelFolder) -> Assessor:
    readout = Readout(**folder.manifest["readout"])
    return Assessor(folder.config, readout, network_of(Graph(folder.graph)))
