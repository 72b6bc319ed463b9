"""PyTorch's side of one race, as a process: NET BATCH DEVICE PRECISION SMALL FOLDER.

It writes the model to the folder, warms up, and prints "ready". Once it has read a number of
seconds, it times itself, and compares its answer with the folder's doppio.npy.
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import nets
from .twin import Twin

WARM_UP_RUNS = 5


def _median_ms(request: Callable[[], Any], seconds: float) -> float:
    samples: list[float] = []
    while len(samples) < WARM_UP_RUNS or sum(samples) < seconds:
        start = time.perf_counter()
        request()
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples)


def main(name: str, batch: str, device: str, precision: str, small: str, folder: str) -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the compilers print goes to the log.
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    dtype = torch.float16 if precision == "fp16" else torch.float32

    def on_device(tensor: Any) -> Any:
        layout = torch.channels_last if tensor.dim() == 4 else torch.contiguous_format
        wanted = dtype if tensor.is_floating_point() else tensor.dtype
        return tensor.to(device).to(dtype=wanted, memory_format=layout)

    twin = Twin()
    module = twin.finish(getattr(nets, name)(twin, int(batch), small == "True"), Path(folder))
    module = module.to(device, dtype).to(memory_format=torch.channels_last)
    inputs = [torch.from_numpy(array) for array in twin.inputs.values()]

    # As in `doppio bench`, a request starts and ends in the host's memory.
    def request_to(model: Any) -> Callable[[], Any]:
        return lambda: model(*map(on_device, inputs)).float().cpu()

    modes = {"eager": request_to(module)}
    if hasattr(torch, "compile"):
        options = {"triton.cudagraphs": True, "freezing": True}  # Constant weights, as ours are.
        modes["compiled"] = request_to(torch.compile(module, dynamic=False, options=options))
    for request in modes.values():
        _median_ms(request, 0)
    print("ready", file=report, flush=True)

    seconds = float(input())
    results = {mode: _median_ms(request, seconds) for mode, request in modes.items()}
    want = modes["eager"]().numpy()
    difference = np.abs(np.load(Path(folder, "doppio.npy")) - want).max()
    results["error"] = float(difference / np.sqrt(np.square(want).mean()))
    print(json.dumps(results), file=report, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
