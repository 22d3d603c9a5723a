"""FluNet from its ONNX graph, without torch."""

from functools import cache

import numpy as np

from models_eval.core.flunet.assessment import Assessor
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.graph import Graph


def assessor_of(folder: ModelFolder) -> Assessor:
    config, graph, model = folder.config, Graph(folder.graph), cache(folder.load)

    def network(rgb: np.ndarray) -> np.ndarray:
        # The windows are cut to fit a span, so a graph takes only the length that it was traced at.
        return graph(rgb=rgb)[0] if len(rgb) == config.frames else model().scores(rgb)

    return Assessor(config, network, **folder.manifest["readout"])
