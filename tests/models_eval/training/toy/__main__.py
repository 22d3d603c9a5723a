"""One of the processes that a launcher starts: RANK and WORLD_SIZE are set."""

import os
import sys

import torch

from models_eval.core.training import registry
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train

registry.MODELS["toy"] = registry.Entry("Toy", __package__, "nothing")
torch.distributed.init_process_group(
    "gloo", sys.argv[2], rank=int(os.environ["RANK"]), world_size=2
)
train(Request.from_json(sys.argv[1]))
torch.distributed.destroy_process_group()
