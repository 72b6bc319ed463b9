from harness import Case, Draw, generator, single

from ._window import CAFFE_POOLING, SAME, VALID, draw_window, image_shape, spatial_rank

POOLS = [f"{kind}Pool{rank}" for kind in ("Max", "Average") for rank in ("", "1D", "2D", "3D")]
BAD_WINDOWS = [
    {},
    {"kernel": 0},
    {"kernel": 9},
    {"kernel": 2, "stride": 0},
    {"kernel": 2, "pad": 2},
    {"kernel": 2, "dilation": 2},
    {"kernel": 2, "pads": [1, 1]},
    {"kernel": 2, "pad": 1, "legacy_pad": SAME},
    {"global_pooling": 1, "stride": 2},
]


@generator(*POOLS, "LpPool")
def pool(draw: Draw, name: str) -> Case:
    if draw.chance(0.08):
        return single(name, [draw.floats([1, 1, 3, 3])], **draw.choice(BAD_WINDOWS)).but(
            refused=True
        )
    rank = 2 if name == "LpPool" else spatial_rank(draw, name)
    arguments, _, image = draw_window(draw, rank, [VALID, SAME, CAFFE_POOLING])
    if name == "LpPool":
        arguments["p"] = draw.maybe(draw.choice([1.0, 1.5, 3.0]))
    elif draw.chance(0.15):
        arguments = {"global_pooling": 1}
    if name.startswith("Average"):
        arguments["count_include_pad"] = draw.maybe(1, 0.3)
    order = draw.choice([None, "NCHW", "NHWC", "NHWC"])
    channels = draw.size(draw.choice([2, 3, 90]))
    x = draw.floats(image_shape(draw.size(2, empty=0.05), channels, image, order), -3, 1)
    return single(name, [x], order=order, **arguments)
