"""Run one training in several processes on this machine: one for each GPU, or on the CPU."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from common.refusal import Refusal
from models_eval.core.training.folder import ModelFolder, Record
from models_eval.core.training.registry import code_of
from models_eval.core.training.request import Request

POLL_SECONDS = 0.2


def train_in_processes(request: Request, report: Callable[[Record], None]) -> None:
    """Start the processes, pass on their history, and end them all if one fails."""
    count, folder = request.processes, ModelFolder(request.out)
    loopback = socket.if_indextoname(1)
    environment = {"OMP_NUM_THREADS": str(max((os.cpu_count() or 1) // count, 1)), **os.environ}
    environment |= dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count))
    environment |= dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), loopback)
    environment |= {"MASTER_ADDR": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        children = []
        for rank in range(count):
            child = subprocess.Popen(
                [sys.executable, "-m", __name__, request.to_json(), scratch],
                env=environment | dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
            )
            children.append(stack.enter_context(child))
            stack.callback(child.kill)
        offset, codes = 0, [child.poll() for child in children]
        while None in codes and not any(codes):
            time.sleep(POLL_SECONDS)
            codes = [child.poll() for child in children]
            # Until then the history may hold steps from after the checkpoint.
            if Path(scratch, "started").exists():
                records, offset = folder.history_from(offset)
                for record in records:
                    report(record)
        if refusal := next(Path(scratch).glob("refusal *"), None):
            raise Refusal(refusal.read_text(encoding="utf-8"))
        if any(codes):
            raise RuntimeError(f"A training process failed; their exit codes are {codes}.")


def _be_one_process(request: Request, scratch: Path) -> None:
    code_of(request.model)
    import torch

    from models_eval.core.training.trainer import train_here

    rank, gpus = int(os.environ["RANK"]), torch.cuda.device_count()
    try:
        if 0 < gpus < request.processes:
            raise Refusal(f"There are more processes than GPUs. Ask for {gpus} at most.")
        # Meeting through a file opens no port to other machines.
        torch.distributed.init_process_group(
            "nccl" if gpus else "gloo",
            init_method=(scratch / "meeting").as_uri(),
            rank=rank,
            world_size=request.processes,
        )
        train_here(request, request.datasets(), lambda record: (scratch / "started").touch())
    except Refusal as refusal:
        (scratch / f"refusal {rank}").write_text(str(refusal), encoding="utf-8")
        sys.exit(1)
    torch.distributed.destroy_process_group()


def _end_with_parent() -> None:
    """The parent holds this process's input open, until it ends in any way."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _be_one_process(Request.from_json(sys.argv[1]), Path(sys.argv[2]))
