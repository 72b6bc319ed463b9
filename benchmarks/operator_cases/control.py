"""Branches, loops, recurrent cells and files."""

from __future__ import annotations

import numpy as np
from harness import Case, net, op, single

from .registry import Setting, timed

_TRIPS = 10


@timed("If")
def branch(s: Setting) -> Case:
    body = net([op("Relu", ["x"], ["y"])], name="body")
    return Case(
        [op(s.name, ["go"], [], then_net=body)],
        {"go": np.array(True), "x": s.matrix(), "y": s.matrix()},
        ["y"],
    )


@timed("While")
def loop(s: Setting) -> Case:
    body = net([op("Relu", ["x"], ["x"]), op("Add", ["i", "one"], ["i"])], name="body")
    test = net([op("LT", ["i", "trips"], ["go"])], name="test")
    numbers = {"zero": np.array(0), "one": np.array(1), "trips": np.array(_TRIPS)}
    return Case(
        [op("Copy", ["zero"], ["i"]), op(s.name, ["go"], [], loop_net=body, cond_net=test)],
        {"go": np.array(True), "x": s.matrix(), **numbers},
        ["x"],
    )


@timed("ONNXWhile")
def onnx_loop(s: Setting) -> Case:
    steps = [op("Copy", ["going"], ["more"]), op("Relu", ["state"], ["next"])]
    body = net(steps, ["i", "going", "state"], ["more", "next"], name="body")
    inputs = [np.array(_TRIPS), np.array(True), s.matrix()]
    return single(s.name, inputs, body=body, has_trip_count=True, has_cond=True)


@timed("Do")
def scoped(s: Setting) -> Case:
    body = net([op("Relu", ["a"], ["b"])], name="body")
    bindings = {"inner_blobs": ["a", "b"], "outer_blobs_idx": [0, 1]}
    do = op(s.name, ["x", "scope"], ["y", "scope"], net=body, **bindings)
    return Case([op("CreateScope", [], ["scope"]), do], {"x": s.matrix()})


@timed("Free")
def free(s: Setting) -> Case:
    return Case([op("Relu", ["x"], ["y"]), op(s.name, ["y"], ["y"])], {"x": s.matrix()})


@timed("Load Save")
def file(s: Setting) -> Case:
    place = {"db": "blob.minidb", "db_type": "minidb"}
    save, load = op("Save", ["x"], [], **place), op("Load", [], ["x"], **place)
    return Case([load if s.name == "Load" else save], {"x": s.matrix()}, ["x"], init=[save])


@timed("GRUUnit LSTMUnit")
def cell(s: Setting) -> Case:
    states, gates = (2, 4) if s.name == "LSTMUnit" else (1, 3)
    batch, width = s.pick((1, 16), (32, 512))
    inputs = [*s.draw.floats([states, 1, batch, width]), s.draw.floats([1, batch, gates * width])]
    return single(s.name, [*inputs, np.zeros(1, np.int32)], states, sequence_lengths=False)


@timed("RecurrentNetwork")
def recurrent(s: Setting) -> Case:
    batch, width = s.pick((1, 16), (8, 256))
    step = [
        op("FC", ["before", "w", "b"], ["sum"], axis=2),
        op("Sum", ["sum", "x_t"], ["sum"]),
        op("Tanh", ["sum"], ["after"]),
    ]
    inputs = {
        "x": s.draw.floats([_TRIPS, batch, width]),
        "h0": s.draw.floats([1, batch, width]),
        "w": s.draw.floats([width, width], -0.1, 0.1),
        "b": s.draw.floats([width]),
    }
    return single(
        s.name,
        inputs,
        ["all", "scratch"],
        step_net=net(step, ["before", "after", "x_t", "timestep", "w", "b"], name="step"),
        recurrent_states=["h"],
        initial_recurrent_state_ids=[1],
        link_internal=["before", "after", "x_t"],
        link_external=["h", "h", "x"],
        link_offset=[0, 1, 0],
        alias_src=["h"],
        alias_dst=["all"],
        alias_offset=[1],
        enable_rnn_executor=False,
    )
