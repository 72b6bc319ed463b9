"""Pictures as inputs, with Pillow as the reference."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

PIXELS = np.random.default_rng(0).integers(0, 256, (14, 22, 4), np.uint8)
RGBA = Image.fromarray(PIXELS)
RGB = RGBA.convert("RGB")


def planes(picture):
    return np.atleast_3d(np.asarray(picture, np.float32)).transpose(2, 0, 1)[None]


def fed(doppio, path, *options):
    return doppio.array("copy.pbtxt", "--input", path, *options)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_each_kind_of_png(doppio, mode):
    picture = (RGB if mode == "P" else RGBA).convert(mode)
    picture.save("x.png")
    want = picture.convert("L" if mode in ("1", "L", "LA") else "RGB")
    assert_array_equal(fed(doppio, "x.png"), planes(want), strict=True)


def test_16_bits_give_the_same_as_8(doppio):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save("x.png")
    assert_array_equal(fed(doppio, "x.png"), planes(PIXELS[..., 0]))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_each_kind_of_jpeg(doppio, mode, progressive):
    RGB.convert(mode).save("misnamed.png", "JPEG", progressive=progressive)
    want = Image.open("misnamed.png").convert("L" if mode == "L" else "RGB")
    assert_allclose(fed(doppio, "misnamed.png"), planes(want), atol=1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_upright(doppio, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    RGB.save("x.jpg", exif=exif)
    want = ImageOps.exif_transpose(Image.open("x.jpg"))
    assert_allclose(fed(doppio, "x.jpg"), planes(want), atol=1)


@pytest.mark.parametrize(
    ("options", "size", "box"),
    [
        (["--resize", "5x9"], (5, 9), None),
        (["--resize", "50x31"], (50, 31), None),
        (["--resize", "7"], (11, 7), None),
        (["--crop", "10x3"], (22, 14), (6, 5, 16, 8)),
        (["--resize", "28", "--crop", "20"], (44, 28), (12, 4, 32, 24)),
    ],
)
def test_resize_and_crop(doppio, options, size, box):
    gray = RGB.convert("L")
    gray.save("x.png")
    want = gray.convert("F").resize(size, Image.Resampling.BILINEAR).crop(box)
    assert_allclose(fed(doppio, "x.png", *options), planes(want), atol=1e-3)


def test_values_are_swapped_scaled_shifted_and_divided(doppio):
    RGB.save("x.png")
    options = ["--bgr", "--scale", "0.5", "--mean", "-1,2,3", "--std", "4", "--layout", "nhwc"]
    want = (PIXELS[None, :, :, 2::-1] * 0.5 - [-1, 2, 3]) / 4
    assert_array_equal(fed(doppio, "x.png", *options), want)


def test_channels_can_be_chosen(doppio):
    RGBA.save("x.png")
    assert_array_equal(fed(doppio, "x.png", "--channels", 4), planes(RGBA))
    assert_allclose(fed(doppio, "x.png", "--channels", 1), planes(RGB.convert("F")), atol=1e-3)


CONV = 'type: "Conv" input: ["{}", "w"] output: "y" arg {{ name: "kernel" i: 2 }}'
NHWC = 'arg { name: "order" s: "NHWC" }'


@pytest.mark.parametrize(
    ("operators", "w", "shape"),
    [
        ([CONV.format("x")], [5, 1, 2, 2], (1, 1, 14, 22)),
        ([CONV.format("x") + 'arg { name: "group" i: 3 }'], [3, 1, 2, 2], (1, 3, 14, 22)),
        ([CONV.format("x") + NHWC], [5, 2, 2, 4], (1, 14, 22, 4)),
        (
            ['type: "NHWC2NCHW" input: "x" output: "t"', CONV.format("t")],
            [5, 3, 2, 2],
            (1, 14, 22, 3),
        ),
        (['type: "FC" input: ["x", "w", "b"] output: "y"'], [2, 14 * 22], (1, 1, 14, 22)),
    ],
)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_the_model_decides_channels_and_layout(doppio, model, operators, w, shape, mode):
    RGB.convert(mode).save("x.png")
    net = model(*operators, w=w, b=[2])
    report = doppio.json("run", net, "--input", "x.png", "--output", "x", "--output", "y")
    assert tuple(report["outputs"][0]["shape"]) == shape


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--crop", "15"], "cannot crop 15x15 pixels from 22x14"),
        (["--mean", "1,2"], "--mean has 2 values, but the input has 3 channels"),
        (["--std", "0"], "--std must not be 0"),
        (["--max-pixels", "300"], "22x14 pixels are more than the limit of 300"),
        (["--resize", "1000000"], "more than the limit"),
        (["--resize", "0"], "--resize takes a size"),
        (["--scale", "nan"], "--scale takes a number"),
    ],
)
def test_options_that_do_not_fit(doppio, options, cause):
    RGB.save("x.png")
    assert cause in doppio.refusal("run", "copy.pbtxt", "--input", "x.png", *options)


def test_picture_options_are_never_ignored(doppio):
    np.save("x.npy", PIXELS)
    assert "no input is one" in doppio.refusal("run", "copy.pbtxt", "--input", "x.npy", "--bgr")


@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_a_picture_that_is_cut_short(doppio, name, kept):
    RGB.save(name)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(len(whole) * kept)])
    assert f"'{name}': it is a damaged" in doppio.refusal("run", "copy.pbtxt", "--input", name)
