"""A network as an ONNX graph. Running one needs ONNX Runtime, which loads far faster than torch."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from common.refusal import Refusal
from models_eval.core.training.registry import require_extra

OPSET = 18


def trace(network: Any, example: dict[str, Any], path: Path, **options: Any) -> None:
    """Write what `network` does with the named inputs. Sizes are fixed, but for `dynamic_axes`."""
    import torch

    # The tracer's advice is for the programmer. Tests compare each graph's scores with torch's.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network,
            tuple(example.values()),
            path,
            input_names=list(example),
            opset_version=OPSET,
            dynamo=False,
            **options,
        )


class Graph:
    """`threads=0` runs on every core."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        require_extra(["onnxruntime"])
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
            raise Refusal(f"{path} is missing or damaged. Copy the model folder again.") from error

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs for one sample."""
        return [batch[0] for batch in self.session.run(None, batch_of_one(inputs))]


def batch_of_one(inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: array[None] for name, array in inputs.items()}
