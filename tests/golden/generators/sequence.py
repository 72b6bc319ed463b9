from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single
from harness.draw import Array

NUMBERS = [np.float32, np.float32, np.float64, np.int32, np.int64]
INDICES = [np.int32, np.int64]


def some_lengths(draw: Draw, shortest: int = 0) -> Array:
    """Lengths of which at least one is positive."""
    lengths = draw.integers([draw.size()], shortest, shortest + 3)
    lengths[draw.integer(0, len(lengths) - 1)] += 1
    return lengths


@generator("PackSegments", "UnpackSegments")
def segments(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw).astype(draw.choice(INDICES))
    dtype = draw.choice([np.float32, np.float32, np.int32, np.int64, object])
    steps, refused = draw.maybe(draw.size(5), 0.4), draw.chance(0.08)
    row = draw.shape((0, 2), 3)
    if name == "UnpackSegments":
        x = draw.array([len(lengths) + refused, steps or lengths.max() + 1, *row], dtype)
        return single(name, [lengths, x], max_length=steps).but(refused=refused)
    mask = draw.chance()
    return single(
        name,
        [lengths, draw.array([lengths.sum() + refused, *row], dtype)],
        1 + mask,
        max_length=steps,
        return_presence_mask=int(mask),
        pad_minf=draw.maybe(1),
    ).but(refused=refused)


@generator("PackRNNSequence", "UnpackRNNSequence")
def rnn_sequences(draw: Draw, name: str) -> Case:
    lengths, refused = some_lengths(draw), draw.chance(0.08)
    packs = name == "PackRNNSequence"
    rows = [lengths.sum() - refused] if packs else [lengths.max() - refused, len(lengths)]
    x = draw.array(rows + draw.shape((1, 2), 3), draw.choice(NUMBERS))
    return single(name, [x, lengths]).but(refused=refused)


@generator("ReversePackedSegs", "VariableLengthSequencePadding")
def padded(draw: Draw, name: str) -> Case:
    reverses = name == "ReversePackedSegs"
    x = draw.array(draw.shape(3), draw.choice([*NUMBERS, bool]) if reverses else np.float32)
    lengths = draw.integers([x.shape[1]], 0, len(x), draw.choice(INDICES) if reverses else np.int32)
    refused = draw.chance(0.08)
    if refused:
        lengths[-1] = len(x) + 1
    return single(name, [x, lengths], ["y" if reverses else "x0"]).but(refused=refused)


@generator("AddPadding", "RemovePadding", "GatherPadding")
def margins(draw: Draw, name: str) -> Case:
    before, after = draw.maybe(draw.integer(0, 2)), draw.maybe(draw.integer(0, 2))
    if before == 0 and not after:
        after = 1
    start = 1 if before is None else before
    width = start + (start if after is None else after)
    lengths = some_lengths(draw, 0 if name == "AddPadding" else width)
    row, dtype, refused = draw.shape((0, 2), 3), draw.choice(NUMBERS), draw.chance(0.08)
    inputs = [draw.array([lengths.sum() - refused, *row], dtype), lengths]
    if name == "AddPadding":
        inputs += [draw.array(row, dtype) for _ in range(draw.integer(0, 2))]
    if name != "GatherPadding" and not refused and draw.chance(0.2):
        inputs = inputs[:1]
    return single(
        name, inputs, draw.integer(1, 2), padding_width=before, end_padding_width=after
    ).but(refused=refused)


@generator("PadEmptySamples")
def empty_samples(draw: Draw, name: str) -> Case:
    lengths = draw.integers([draw.size()], 0, 2)
    features = [
        draw.array([lengths.sum(), *draw.shape((0, 1))], draw.choice([*NUMBERS, object]))
        for _ in range(draw.integer(0, 2))
    ]
    return single(name, [lengths, *features], 1 + len(features))


@generator("SequenceMask")
def mask(draw: Draw, name: str) -> Case:
    x = draw.floats(draw.shape((2, 4), empty=0.05))
    if draw.chance(0.08):
        return single(name, [x], mode=draw.choice(["sideways", "sequence"])).but(refused=True)
    mode = draw.choice(["sequence"] * 3 + ["window", "upper", "lower", "upperdiag", "lowerdiag"])
    axis = draw.integer(1, x.ndim - 1)
    batch = draw.maybe(draw.integer(0, axis - 1), 0.3)
    repeats = mode == "sequence" and batch is None and draw.chance()
    rows = int(np.prod(x.shape[0 if batch is None else batch + 1 : axis]))
    return single(
        name,
        [x, draw.integers([rows], -1, 6)] if mode in ("sequence", "window") else [x],
        mode=mode,
        axis=draw.choice([axis, axis - x.ndim]),
        batch=batch,
        repeat_from_axis=draw.integer(axis, x.ndim - 1) if repeats else None,
        radius=draw.maybe(draw.integer(0, 2), 0.8),
        fill_val=draw.maybe(7.0),
        grad=draw.maybe(1, 0.1),
    )


@generator("SinusoidPositionEncoding")
def encode_positions(draw: Draw, name: str) -> Case:
    # Caffe2 takes the logarithm of a position, and so gives NaN for 0.
    positions = draw.integers([draw.size(), 1], 1, 20, draw.choice(INDICES))
    return single(
        name,
        [np.tile(positions, draw.size(2))],
        embedding_size=draw.maybe(draw.size(9), 0.8),
        alpha=draw.maybe(50.0),
        amplitude=draw.maybe(1.5),
    )


@generator("CTCGreedyDecoder", "CTCBeamSearchDecoder")
def decode(draw: Draw, name: str) -> Case:
    x = draw.floats([draw.size(8), draw.size(3), draw.size(5)], 0.1, 1) ** 3
    x /= x.sum(axis=2, keepdims=True)
    refused = draw.chance(0.08)
    lengths = draw.integers([x.shape[1] + refused], 0, len(x))
    inputs = [x, lengths] if refused or draw.chance() else [x]
    if name == "CTCGreedyDecoder":
        return single(name, inputs, 2, merge_repeated=draw.maybe(0)).but(refused=refused)
    return single(
        name,
        inputs,
        3,
        beam_width=draw.maybe(draw.size(3)),
        num_candidates=draw.maybe(draw.size(4)),
        prune_threshold=draw.maybe(draw.real(0, 0.5)),
    ).but(refused=refused)


@generator("ViterbiPath", "SwapBestPath")
def best_path(draw: Draw, name: str) -> Case:
    steps, labels, refused = draw.size(7), draw.size(5), draw.chance(0.08)
    if name == "ViterbiPath":
        other = draw.floats([labels + refused, labels + refused])
    else:
        other = draw.integers([steps + refused], 0, labels - 1)
    return single(name, [draw.floats([steps, labels]), other]).but(refused=refused)
