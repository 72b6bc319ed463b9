import os
from pathlib import Path

import numpy as np
import pytest
from nets import HOSTILE_NAMES, hostile_model, is_harmless, op, write_model
from wire import field, fixed

NAN = 0x7FC00000
EDGE_FLOATS = [0, 1 << 31, 1, 0x007FFFFF, 0x7F7FFFFF, 0xFF7FFFFF, 0x7F800000, 0xFF800000]
NANS = [NAN, NAN | 1 << 31, NAN | 1, 0x7F800001, 0xFFFFFFFF]
ROUNDS_TWICE = 0x15AE43FD  # Its shortest digits give the next float when read as a double first.


def awkward_net():
    """With fields in the order in which protobuf writes them, so that bytes can be compared."""
    random = np.random.default_rng(0)
    floats = [*EDGE_FLOATS, *NANS, ROUNDS_TWICE, *random.integers(1 << 32, size=5000).tolist()]
    doubles = [1, 1 << 63, 0x7FF8000000000001, 0x7FEFFFFFFFFFFFFF, 0x3FB999999999999A]
    unknown = field(77, 5) + fixed(78, 9) + fixed(79, 9, 8) + field(80, b'\xff"\n')
    tensor = field(9, b"".join(bits.to_bytes(8, "little") for bits in doubles)) + field(2, 99)
    inner = field(2, field(4, b"Inner") + unknown)
    arguments = [
        field(1, b"floats") + b"".join(fixed(5, bits) for bits in floats) + unknown,
        field(1, b"f") + fixed(2, NAN | 7) + field(3, -(1 << 63)),
        field(1, b"s") + field(4, bytes(range(256)) + b"# doppio-bits: 0x1"),
        field(1, b"") + field(8, inner) + field(10, tensor),
    ]
    device = field(1, 6) + field(7, 1) + field(1000, 2) + unknown
    operator = b"".join(field(1, name) for name in HOSTILE_NAMES) + field(4, b"Mystery")
    operator += b"".join(field(5, argument) for argument in arguments)
    operator += field(6, device) + field(1000, 3) + field(10, 4)
    return (
        field(1, b"net") + field(2, operator) + field(2, field(4, b"")) + field(8, b"y") + unknown
    )


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_text_keeps_every_field_and_bit(doppio, line_end):
    Path("a.pb").write_bytes(awkward_net())
    doppio("convert", "a.pb", "--save", "a.pbtxt")
    text = Path("a.pbtxt").read_bytes()
    assert b"hip_gpu_id" not in text  # Caffe2 would refuse it.
    Path("a.pbtxt").write_bytes((b"# A heading of the user's.\n" + text).replace(b"\n", line_end))
    doppio("convert", "a.pbtxt", "--save", "b.pb")
    assert Path("b.pb").read_bytes() == awkward_net()


def test_a_damaged_note_is_refused(doppio):
    Path("a.pbtxt").write_text('op {\ntype: "A" }\nop {  # doppio-fields: "\\377"\n}')
    assert "line 3: its note is damaged" in doppio.refusal("convert", "a.pbtxt", "--save", "b.pb")


def test_the_old_name_of_a_gpus_number_becomes_the_new(doppio):
    Path("a.pbtxt").write_text('op { type: "A" device_option { device_type: 1 cuda_gpu_id: 3 } }')
    doppio("convert", "a.pbtxt", "--save", "b.pbtxt")
    assert "device_id: 3" in Path("b.pbtxt").read_text()


def test_a_model_is_the_same_in_every_container(doppio, digits):
    picture = ["--input", digits / "3.png"]
    expected = doppio.array(digits, *picture)
    steps = [
        (digits, "a.minidb", []),
        ("a.minidb", "b", ["--to", "text"]),
        ("b", "c.db", []),
        ("c.db", "d.bin", ["--to", "minidb"]),
        ("d.bin", "e", []),
    ]
    for source, target, options in steps:
        doppio("convert", source, "--save", target, *options)
        np.testing.assert_array_equal(doppio.array(target, *picture), expected)
    assert sorted(os.listdir("b")) == ["init_net.pbtxt", "predict_net.pbtxt"]
    assert Path("e/predict_net.pb").read_bytes() == (digits / "predict_net.pb").read_bytes()
    assert Path("c.db").stat().st_size == Path("a.minidb").stat().st_size


def test_a_meta_nets_other_fields_survive_a_pair_of_nets(doppio):
    net = field(2, field(1, b"x") + field(2, b"y") + field(4, b"Relu"))
    extras = field(2, field(1, b"TRAIN") + field(2, field(1, b"other"))) + field(3, b"\n\x04info")
    meta = field(2, field(1, b"PREDICT_NET_TYPE") + field(2, net)) + extras
    key, value = b"!!META_NET_DEF", field(2, b"std::string") + field(4, meta)
    Path("a.db").write_bytes(np.int32([len(key), len(value)]).tobytes() + key + value)
    doppio("convert", "a.db", "--to", "text", "--save", "pair")
    doppio("convert", "pair", "--save", "b.db")
    assert all(word in Path("b.db").read_bytes() for word in (b"TRAIN", b"other", b"info"))


def checkpoint(doppio, array):
    """Writes w.db, whose blob `w` is the array."""
    np.save("w.npy", array)
    Path("save.pbtxt").write_text(
        op("Save", "w", "", db="w.db", db_type="minidb") + op("Shape", "w", "s")
    )
    doppio("run", "save.pbtxt", "--input", "w=w.npy")
    Path("read.pbtxt").write_text(op("Copy", "w", "y") + op("Copy", "x", "z"))
    return ["read.pbtxt", "--init", "w.db"]


def stored_blob(doppio, model):
    return doppio.array(model, "--input", "x=w.npy", "--output", "y")


@pytest.mark.parametrize(
    "array",
    [
        np.array(NANS + EDGE_FLOATS, np.uint32).view(np.float32),
        np.array([0.1, -0.0, np.pi * 1e20, np.inf, np.nan, 1 / 3]),
        np.array([0.1, -0.0, 6e-8, 65504], np.float16),
        np.array([[-128, 127]], np.int8),
        np.array([0, 255], np.uint8),
        np.array([-32768], np.int16),
        np.array([65535], np.uint16),
        np.array(-(2**31), np.int32),
        np.array([2**63 - 1], np.int64),
        np.array([True, False]),
        np.array([b"a\xff", b""]),
        np.zeros((0, 3), np.float32),
    ],
    ids=lambda array: f"{array.dtype}{list(array.shape)}",
)
def test_a_checkpoints_blob_becomes_fills_exactly(doppio, array):
    doppio("convert", *checkpoint(doppio, array), "--to", "text", "--save", "pair")
    result = stored_blob(doppio, "pair")
    assert (result.dtype, result.shape) == (array.dtype, array.shape)
    assert result.tobytes() == array.tobytes()


def test_a_double_that_no_fill_holds_needs_a_minidb(doppio):
    model = checkpoint(doppio, np.array([1e300]))
    message = doppio.refusal("convert", *model, "--save", "pair")
    assert "cannot write 'w': no fill operator holds the float64 1e+300" in message
    assert not Path("pair").exists()
    doppio("convert", *model, "--save", "whole.minidb")
    assert stored_blob(doppio, "whole.minidb") == [1e300]


def test_names_never_choose_a_path(doppio):
    model = hostile_model()
    np.save("x.npy", np.float32([[1, 2]]))
    before = set(Path().rglob("*"))
    doppio("extract", model, "--save", "part.minidb")
    text = doppio("convert", "part.minidb", "--optimize", "--save", "pair")
    assert is_harmless(text)
    made = {"part.minidb", "pair", "pair/init_net.pb", "pair/predict_net.pb"}
    assert set(map(str, set(Path().rglob("*")) - before)) == made
    assert doppio.json("run", "pair", "--input", "x.npy") == doppio.json(
        "run", model, "--input", "x.npy"
    )


@pytest.fixture
def layer(doppio):
    weights = {"w": np.ones((300, 2)), "b": np.ones(300)}
    return write_model("model", [op("FC", "x w b", "y")], weights)


@pytest.mark.parametrize("command", ["convert", "extract"])
@pytest.mark.parametrize(
    "target",
    [
        "--to text --save model",
        "--to text --save linked",
        "--to minidb --save model/init_net.pbtxt",
        "--save new.pb --save-init soft",
        "--save hard --save-init new.pb",
    ],
)
def test_no_input_is_overwritten(doppio, layer, command, target):
    os.symlink("model", "linked")
    os.symlink("model/init_net.pbtxt", "soft")
    os.link("model/predict_net.pbtxt", "hard")
    assert "would overwrite a file that" in doppio.refusal(command, layer, *target.split())


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("--save one.pb", "need a second file: add --save-init"),
        ("--save one.pb --save-init ./one.pb", "both name 'one.pb'"),
        ("--save one.pb --save-init absent/two.pb", "cannot write 'absent/two.pb'"),
        ("--save copy.pbtxt --save-init .", "cannot write '.'"),
        ("--save pair --output y", "add --optimize"),
    ],
)
def test_a_pair_is_written_whole_or_not_at_all(doppio, layer, target, message):
    assert message in doppio.refusal("convert", layer, *target.split())


@pytest.mark.parametrize(
    "command", ["run --save", "profile --trace", "convert --to onnx --save", "extract --save-init"]
)
def test_a_file_that_the_init_net_loads_is_not_overwritten(doppio, command):
    np.save("x.npy", np.ones(2, np.float32))
    Path("save.pbtxt").write_text(op("Save", "x", "", db="w.pb", db_type="minidb"))
    doppio("run", "save.pbtxt", "--input", "x=x.npy")
    Path("load.pbtxt").write_text(op("Load", "", "x", db="w.pb", db_type="minidb"))
    name, *options = command.split()
    rest = ["--save", "part.pb"] if name == "extract" else ["--input", "x=x.npy"]
    words = [name, "copy.pbtxt", "--init", "load.pbtxt", *rest, *options, "w.pb"]
    assert "would overwrite" in doppio.refusal(*words)


def test_text_is_not_saved_behind_another_models_binary_nets(doppio, layer, digits):
    doppio("convert", digits, "--save", "pair")
    refusal = doppio.refusal("convert", layer, "--to", "text", "--save", "pair")
    assert "'pair/predict_net.pb' would be loaded in place of" in refusal
    doppio("convert", "pair", "--to", "text", "--save", "pair")
    assert len(os.listdir("pair")) == 4


@pytest.mark.parametrize("target", ["pair", "whole.minidb"])
def test_a_full_disk_leaves_nothing(doppio, layer, target):
    assert "cannot write" in doppio.refusal_on_a_full_disk("convert", layer, "--save", target)
    assert not Path(target).exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--shape 2x3 --save out.pb", "--shape and --input apply only to ONNX"),
        ("--input x=x.npy --save out.minidb", "--shape and --input apply only to ONNX"),
        ("--external-data 0 --optimize --save out.pb", "--external-data applies only to ONNX"),
        ("--bgr --save out.pb", "apply to pictures"),
        ("--bgr --shape 2x3 --save out.onnx", "apply to pictures"),
    ],
)
def test_an_option_without_effect_is_refused(doppio, words, message):
    assert message in doppio.refusal("convert", "copy.pbtxt", *words.split())
