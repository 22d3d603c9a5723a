"""From a trained folder to one that ONNX Runtime scores with, in 32-bit floats or INT8."""

import json
import logging
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from common.refusal import Refusal
from models_eval.core.redvqa.exported import network_of
from models_eval.core.redvqa.material import Cutter
from models_eval.core.redvqa.model import RedVQA
from models_eval.core.redvqa.moments import Inputs
from models_eval.core.training.agreement import agreement
from models_eval.core.training.data import Dataset
from models_eval.core.training.folder import CARD, GRAPH, MANIFEST, ModelFolder
from models_eval.core.training.graph import Graph, batch_of_one
from models_eval.core.training.video import VideoLoader

RANGE_CROPS, MOST_TO_CHECK = 64, 200
# What becomes INT8. In the other convolutions, faint artefacts are smaller than one of 256 steps.
TOLERANT_CONVOLUTIONS = re.compile(r"/stages\.[2-5]/.*/(conv_pwl|se/conv_\w+|conv)/Conv$")
TRANSFORMER_PRODUCTS = re.compile(r"^/(embed|layers)/.*MatMul$")


def export(
    source: ModelFolder,
    out: Path,
    data: Dataset | None = None,
    *,
    int8: bool = False,
    cache: Path | None = None,
) -> ModelFolder:
    """INT8 takes its ranges from `data`'s train split. The val split checks the export."""
    if int8 and not (data and data.train):
        raise Refusal("INT8 needs clips to set its ranges. Give --release DIR or --clips DIR.")
    if out.exists() and any(out.iterdir()):
        raise Refusal(f"{out} has other files in it. Choose an empty or new folder.")
    model, loader = source.load().cpu(), VideoLoader(cache)
    assert isinstance(model, RedVQA)
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch, GRAPH)
        readout = model.write_graph(graph)
        if int8 and data:
            _quantise(graph, _crops(model, data, loader))
        facts: dict[str, Any] = {"precision": "int8" if int8 else "fp32"}
        facts["check"] = _check(model, Graph(graph), data, loader) if data else {}
        out.mkdir(parents=True, exist_ok=True)
        (out / GRAPH).write_bytes(graph.read_bytes())
    card = (source.path / CARD).read_text(encoding="utf-8")
    card += f"\n## Export\n\n{describe(facts)} The figures above are from before the export.\n"
    (out / CARD).write_text(card, encoding="utf-8")
    manifest = json.dumps(source.manifest | {"readout": readout, "export": facts}, indent=2)
    (out / MANIFEST).write_text(manifest + "\n", encoding="utf-8")
    return ModelFolder(out)


def describe(facts: dict[str, Any]) -> str:
    text, check = f"ONNX, {facts['precision']}.", facts["check"]
    if check:
        text += (
            f" On {check['clips']} validation clips, scores moved by {check['moved']:.3g} at most."
        )
    if "srcc" in check:
        text += f" SRCC was {check['srcc_before']:.3f} and is {check['srcc']:.3f}."
    return text


def _crops(model: RedVQA, data: Dataset, loader: VideoLoader) -> Iterator[Inputs]:
    cutter, random, examples = Cutter(model.config, loader), np.random.default_rng(0), data.train
    for number, place in enumerate(random.integers(len(examples), size=RANGE_CROPS)):
        spoil = number % 4 == 3
        yield (
            cutter.spoiled(examples[place], random)[0]
            if spoil
            else cutter.plain(examples[place], random)
        )


def _quantise(path: Path, crops: Iterator[Inputs]) -> None:
    import onnx
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return next((batch_of_one(crop._asdict()) for crop in crops), None)

    names = [node.name for node in onnx.load(path).graph.node]
    # Full-range weights overflow on processors without VNNI instructions.
    options = {"per_channel": True, "reduce_range": True}
    # The quantiser's advice to the programmer goes to the root logger.
    logging.disable(logging.WARNING)
    try:
        if convolutions := list(filter(TOLERANT_CONVOLUTIONS.search, names)):
            quantization.quantize_static(
                path,
                path,
                Reader(),
                nodes_to_quantize=convolutions,
                activation_type=quantization.QuantType.QUInt8,
                **options,
            )
        products = list(filter(TRANSFORMER_PRODUCTS.search, names))
        quantization.quantize_dynamic(path, path, ["MatMul"], nodes_to_quantize=products, **options)
    finally:
        logging.disable(logging.NOTSET)


def _check(model: RedVQA, graph: Graph, data: Dataset, loader: VideoLoader) -> dict[str, float]:
    if not (examples := data.val[:: len(data.val) // MOST_TO_CHECK + 1]):
        return {}
    before, after = (
        [assessor.readout.calibrated(assessor.raw_score(e.clip, loader)) for e in examples]
        for assessor in (model.assessor, replace(model.assessor, network=network_of(graph)))
    )
    check = {"clips": len(examples), "moved": float(np.abs(np.subtract(before, after)).max())}
    labels = [example.score for example in examples]
    if figures := agreement(after, labels):
        check |= {"srcc_before": agreement(before, labels)["srcc"], "srcc": figures["srcc"]}
    return check
