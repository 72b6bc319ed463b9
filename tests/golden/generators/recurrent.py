"""LSTM and GRU steps, and the operators that run whole sequences."""

from harness import Case, Draw, generator, net, op, single


@generator("LSTMUnit", "GRUUnit")
def unit(draw: Draw, name: str) -> Case:
    states, gates = (2, 4) if name == "LSTMUnit" else (1, 3)
    batch, width = draw.size(3, empty=0.05), draw.choice([1, 2, 3, 5, 9, 21])
    inputs = [draw.floats([1, batch, width]) for _ in range(states)]
    refused = draw.chance(0.05)
    inputs.append(draw.floats([1, batch, gates * width + refused], -draw.choice([3, 100]), 3))
    has_lengths = draw.chance(0.7)
    if has_lengths:
        inputs.append(draw.integers([batch], 0, 4))
    inputs.append(draw.integers([1], 0, 3))
    return single(
        name,
        inputs,
        states,
        sequence_lengths=draw.maybe(True) if has_lengths else False,
        drop_states=draw.maybe(True),
        forget_bias=draw.maybe(draw.real(-1, 1)) if name == "LSTMUnit" else None,
    ).but(refused=refused)


@generator("InferenceLSTM")
def lstm_stack(draw: Draw, name: str) -> Case:
    layers, directions = draw.choice([1, 1, 2, 3]), draw.integer(1, 2)
    steps, batch, features, width = draw.size(3), draw.size(2), draw.size(3), draw.size(2)
    has_biases, batch_first = draw.chance(), draw.chance()
    inputs = [draw.floats([batch, steps, features] if batch_first else [steps, batch, features])]
    inputs += [draw.floats([layers * directions, batch, width]) for _ in range(2)]
    for cell in range(layers * directions):
        depth = features if cell < directions else directions * width
        inputs += [draw.floats([4 * width, depth]), draw.floats([4 * width, width])]
        inputs += [draw.floats([4 * width]) for _ in range(2 * has_biases)]
    return single(
        name,
        inputs,
        3,
        num_layers=layers,
        has_biases=has_biases,
        batch_first=batch_first,
        bidirectional=directions == 2,
    )


def _network(draw: Draw, step: list, inputs: list[str], links: list[tuple], **arguments):
    """A RecurrentNetwork whose one state `h` starts from its second input."""
    inner, outer, offsets, windows = zip(*links)
    step_net = net(step, [*inner, "timestep", *inputs[2:]], name="step")
    return op(
        "RecurrentNetwork",
        inputs,
        ["all", "last", "scratch"],
        step_net=str(step_net) if draw.chance(0.3) else step_net,
        recurrent_states=["h"],
        initial_recurrent_state_ids=[1],
        link_internal=inner,
        link_external=outer,
        link_offset=offsets,
        link_window=windows if max(windows) > 1 else None,
        alias_src=["h", "h"],
        alias_dst=["all", "last"],
        alias_offset=[draw.integer(0, 1), -1],
        enable_rnn_executor=False,
        **arguments,
    )


@generator("RecurrentNetwork")
def gated(draw: Draw, _: str) -> Case:
    steps, batch, width = draw.size(4), draw.size(3), draw.size(3)
    step = [
        op("FC", ["before", "w", "b"], ["gates"], axis=2),
        op("Sum", ["gates", "x_t"], ["gates"]),
        op("GRUUnit", ["before", "gates", "lengths", "timestep"], ["after"]),
    ]
    if draw.chance(0.3):  # A state may end a step in any shape.
        step.append(op("Reshape", ["after"], ["after", "old_shape"], shape=[1, -1]))
    links = [("before", "h", 0, 1), ("after", "h", 1, 1), ("x_t", "x", 0, 1)]
    inputs = {
        "x": draw.floats([steps, batch, 3 * width]),
        "h0": draw.floats([1, batch, width][draw.integer(0, 2) :]),
        "lengths": draw.integers([batch], 0, steps),
        "b": draw.floats([3 * width]),
    }
    weights = draw.floats([3 * width, width])
    return Case(
        [_network(draw, step, [*inputs, "w"], links)],
        inputs,
        ["all", "last"],
        init=[op("GivenTensorFill", [], ["w"], shape=weights.shape, values=weights)],
    )


@generator("RecurrentNetwork")
def windowed(draw: Draw, _: str) -> Case:
    steps, batch, width, window = draw.size(4), draw.size(2), draw.size(3), draw.integer(1, 3)
    step = [
        op("ReduceMean", ["past"], ["mean"], axes=[0]),
        op("Mul", ["mean", "x_t"], ["now"]),
    ]
    refused = draw.chance(0.1)
    links = [("past", "h", 0, window), ("now", "h", window + refused, 1), ("x_t", "x", 0, 1)]
    inputs = {"x": draw.floats([steps, batch, width]), "h0": draw.floats([window, batch, width])}
    return Case(
        [_network(draw, step, list(inputs), links)], inputs, ["all", "last"], refused=refused
    )
