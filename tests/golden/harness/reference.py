"""Runs a case in the original Caffe2."""

from __future__ import annotations

import dataclasses
import faulthandler
import os
import pickle
import resource
import signal
import tempfile
from pathlib import Path

import caffe2
import numpy as np
from caffe2.python import dyndep, workspace

from .case import Case, net
from .tensors import Tensors, decode, difference, encode

_SECONDS = 30


@dataclasses.dataclass
class Answer:
    outputs: Tensors = dataclasses.field(default_factory=dict)
    refusal: str = ""
    failure: str = ""  # Why there is neither: a crash, say.


def start() -> None:
    for library in Path(caffe2.__file__).parents[1].glob("torch/lib/libcaffe2_detectron_ops.*"):
        dyndep.InitOpsLibrary(str(library))
    workspace.GlobalInit(["caffe2", "--caffe2_log_level=3"])


def _run_once(case: Case) -> Answer:
    workspace.ResetWorkspace()
    try:
        workspace.C.run_net_once(net(case.init).SerializeToString())
        for name, array in decode(encode(case.inputs)).items():
            workspace.FeedBlob(name, array)
        workspace.C.run_net_once(net(case.operators).SerializeToString())
        outputs = {name: workspace.FetchBlob(name) for name in case.outputs}
    except Exception as error:  # Its C++ exceptions arrive as several Python types.
        return Answer(refusal=" ".join(str(error).split())[:200] or repr(error))
    for name, value in outputs.items():
        if not isinstance(value, np.ndarray):
            return Answer(failure=f"left no plain tensor in {name}")
    return Answer(outputs)


def _run_twice(case: Case) -> Answer:
    first, second = _run_once(case), _run_once(case)
    if difference(second.outputs, first.outputs, case.tolerance, case.slack):
        return Answer(failure="gave two different answers")
    return first


def _answer_and_exit(case: Case, folder: str, pipe: int) -> None:
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(_SECONDS)
        os.chdir(folder)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        with open(pipe, "wb") as parent:
            pickle.dump(_run_twice(case), parent)
        os._exit(0)
    finally:
        os._exit(1)


def run(case: Case) -> Answer:
    """Runs `case` in a process of its own, because some inputs crash Caffe2."""
    with tempfile.TemporaryDirectory() as folder:
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            _answer_and_exit(case, folder, writer)
        os.close(writer)
        with open(reader, "rb") as pipe:
            message = pipe.read()
        _, status = os.waitpid(child, 0)
    answer: Answer = pickle.loads(message) if status == 0 else Answer(failure="crashed")
    return answer
