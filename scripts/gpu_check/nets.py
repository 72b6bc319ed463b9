"""The nets of the race, with random weights. `small` keeps each kind of layer, at a tiny size."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional

from .twin import Blob, Twin


def _image(net: Twin, batch: int, small: bool) -> Blob:
    side = 32 if small else 224
    return net.input(net.random.standard_normal((batch, 3, side, side), np.float32), 3)


def _classify(net: Twin, x: Blob) -> Blob:
    pooled = net.op(
        "AveragePool", [x], functional.adaptive_avg_pool2d(x.value, 1), global_pooling=1
    )
    return net.linear(net.reshape(pooled, -1, x.width), 1000)


def resnet50(net: Twin, batch: int, small: bool) -> Blob:
    x = net.relu(net.conv_bn(_image(net, batch, small), 64, kernel=7, stride=2))
    x = net.op("MaxPool", [x], functional.max_pool2d(x.value, 3, 2, 1), kernel=3, stride=2, pad=1)
    for stage, blocks in enumerate([2, 1] if small else [3, 4, 6, 3]):
        width = 64 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            shortcut = x if block > 0 else net.conv_bn(x, 4 * width, stride=stride)
            x = net.relu(net.conv_bn(x, width))
            x = net.relu(net.conv_bn(x, width, kernel=3, stride=stride))
            x = net.relu(net.add(net.conv_bn(x, 4 * width), shortcut))
    return _classify(net, x)


def mobilenet_v2(net: Twin, batch: int, small: bool) -> Blob:
    def relu6(x: Blob) -> Blob:
        return net.op("Clip", [x], functional.hardtanh(x.value, 0.0, 6.0), min=0.0, max=6.0)

    x = relu6(net.conv_bn(_image(net, batch, small), 32, kernel=3, stride=2))
    # The width, the number of blocks, and the first one's stride.
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (width, blocks, stride) in enumerate(stages[:2] if small else stages):
        for block in range(blocks):
            y = relu6(net.conv_bn(x, 6 * x.width)) if stage > 0 else x
            y = relu6(net.conv_bn(y, y.width, 3, stride if block == 0 else 1, group=y.width))
            y = net.conv_bn(y, width)
            x = net.add(y, x) if block > 0 else y
    return _classify(net, relu6(net.conv_bn(x, 1280)))


def _attention(net: Twin, x: Blob, batch: int, heads: int) -> Blob:
    depth = x.width // heads
    q, k, v = (
        net.transpose(net.reshape(net.linear(x, x.width), batch, -1, heads, depth), 0, 2, 1, 3)
        for _ in range(3)
    )
    y = net.op("BatchMatMul", [q, k], q.value @ k.value.transpose(2, 3), trans_b=1)
    y = net.op("Scale", [y], y.value * depth**-0.5, scale=depth**-0.5)
    y = net.op("Softmax", [y], y.value.softmax(3), axis=3)
    fused = getattr(functional, "scaled_dot_product_attention", None)  # New in PyTorch 2.
    y = net.op(
        "BatchMatMul", [y, v], fused(q.value, k.value, v.value) if fused else y.value @ v.value
    )
    return net.linear(net.reshape(net.transpose(y, 0, 2, 1, 3), batch, -1, x.width), x.width)


def bert(net: Twin, batch: int, small: bool) -> Blob:
    words, length, heads, layers = (100, 8, 2, 1) if small else (30522, 128, 12, 12)
    width = 64 * heads
    tokens = net.input(net.random.integers(words, size=(batch, length)))
    table = net.weight(words, width)
    x = net.op("Gather", [table, tokens], functional.embedding(tokens.value, table.value))
    x = net.layer_norm(net.add(x, net.weight(length, width)))
    for _ in range(layers):
        x = net.layer_norm(net.add(_attention(net, x, batch, heads), x))
        y = net.linear(x, 4 * width)
        y = net.op("Gelu", [y], functional.gelu(y.value))
        x = net.layer_norm(net.add(net.linear(y, width), x))
    return x


def dlrm(net: Twin, batch: int, small: bool) -> Blob:
    tables, rows, width, bag = (3, 100, 8, 4) if small else (26, 50_000, 64, 20)
    x = net.input(net.random.random((batch, 13), np.float32), 13)
    lengths = net.input(np.full(batch, bag, np.int32))
    bags = [net.input(net.random.integers(rows, size=batch * bag)) for _ in range(tables)]
    for features in (512, 256, width):
        x = net.relu(net.linear(x, features))
    parts = [x]
    for ids in bags:
        table = net.weight(rows, width)
        value = functional.embedding_bag(ids.value.view(batch, bag), table.value, mode="sum")
        parts.append(net.op("SparseLengthsSum", [table, ids, lengths], value))
    z = net.op("Concat", parts, torch.stack([part.value for part in parts], 1), axis=1, add_axis=1)
    z = net.op("BatchMatMul", [z, z], z.value @ z.value.transpose(1, 2), trans_b=1)
    z = net.reshape(z, batch, len(parts) ** 2)
    x = net.op("Concat", [x, z], torch.cat([x.value, z.value], 1), x.width + z.width, axis=1)
    for features in (512, 256):
        x = net.relu(net.linear(x, features))
    x = net.linear(x, 1)
    return net.op("Sigmoid", [x], x.value.sigmoid())
