"""Reading and writing .npy files, with NumPy as the other side."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "i8", "bool"]


def assert_same(got, want):
    assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("axis_order", "CF")
def test_any_type_and_order(doppio, dtype, byte_order, axis_order):
    x = np.arange(24).reshape(2, 3, 4).astype(dtype)
    np.save("x.npy", x.astype(x.dtype.newbyteorder(byte_order), order=axis_order))
    assert_same(doppio.array("copy.pbtxt", "--input", "x.npy"), x)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2)])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_any_shape_and_version(doppio, shape, version):
    x = np.full(shape, 1.5, np.float32)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    assert_same(doppio.array("copy.pbtxt", "--input", "x.npy"), x)


def test_a_header_from_python_2(doppio):
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (1L, 2L), }\n"
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + b"\7\5")
    assert doppio.array("copy.pbtxt", "--input", "x.npy").tolist() == [[7, 5]]


@pytest.mark.parametrize("dtype", ["<U5", ">U5", "S9"])
def test_text_becomes_utf8(doppio, dtype):
    words = ["", "a b", "café", "€\U0001f600"]
    encoded = [word.encode() for word in words]
    np.save("x.npy", np.array(encoded if dtype == "S9" else words, dtype))
    assert doppio.array("copy.pbtxt", "--input", "x.npy").tolist() == encoded


@pytest.mark.parametrize(
    "reader", ['type: "Softmax" input: "flat"', 'type: "Add" input: ["flat", "w"]']
)
def test_float64_feeds_a_float_net(doppio, model, reader):
    net = model('type: "Flatten" input: "x" output: "flat"', f'{reader} output: "y"', w=[4])
    x = np.linspace(0, 1, 8).reshape(2, 2, 2)
    np.save("double.npy", x)
    np.save("single.npy", x.astype(np.float32))
    want = doppio.array(net, "--input", "single.npy")
    assert_same(doppio.array(net, "--input", "double.npy"), want)


def test_float64_stays_where_the_net_takes_it(doppio, model):
    np.save("x.npy", [1 + 1e-12])
    net = model('type: "Add" input: ["x", "x"] output: "y"')
    assert_same(doppio.array(net, "--input", "x.npy"), np.array([2 + 2e-12]))


def test_int64_feeds_an_int32_input_if_it_fits(doppio, model):
    net = model('type: "LengthsToSegmentIds" input: "x" output: "y"')
    np.save("x.npy", np.array([2, 1], np.int64))
    assert doppio.array(net, "--input", "x.npy").tolist() == [0, 0, 1]
    np.save("x.npy", np.array([2**32 + 1], np.int64))
    assert "cannot hold 4294967297" in doppio.refusal("run", net, "--input", "x.npy")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: b"", "empty"),
        (lambda file: file[:9], "not a whole"),
        (lambda file: file[:40], "cut short"),
        (lambda file: file[:-1], "takes 24 bytes, but it has 23"),
        (lambda file: file.replace(b"\1\0", b"\7\0", 1), "version"),
        (lambda file: file.replace(b"<f4", b"<c8"), "'<c8'"),
        (lambda file: file.replace(b"'<f4'", b"'|O' "), "'|O'"),
        (lambda file: file.replace(b"'<f4'", b"[(1)]"), "plain array"),
        (lambda file: file.replace(b"(2, 3)", b"(2,-3)"), "-3"),
        (lambda file: file.replace(b"(2, 3)", b"(2, x)"), "list of sizes"),
        (lambda file: b"1,2,3\n", "no .npy, PNG or JPEG"),
    ],
)
def test_a_bad_file_is_named(doppio, damage, cause):
    np.save("x.npy", np.zeros((2, 3), np.float32))
    Path("x.npy").write_bytes(damage(Path("x.npy").read_bytes()))
    message = doppio.refusal("run", "copy.pbtxt", "--input", "x.npy", "--save", "y.npy")
    assert "'x.npy'" in message
    assert cause in message
