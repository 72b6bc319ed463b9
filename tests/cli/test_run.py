"""`doppio run`: naming inputs, reporting outputs and saving them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from nets import op, write_model

SUBTRACT = 'type: "Sub" input: ["a", "b"] output: "y"'


def save(path, values):
    np.save(path, np.array(values, np.float32))


@pytest.mark.parametrize("digit", range(10))
def test_the_example_reads_each_digit(doppio, digits, digit):
    words = ["run", digits, "--input", digits / f"{digit}.png", "--labels", digits / "labels.txt"]
    (guesses,) = doppio.json(*words)["outputs"][0]["top"]
    assert (len(guesses), guesses[0]["class"]) == (5, digit)


def test_a_file_without_a_name_feeds_what_is_left(doppio, model):
    net = model(SUBTRACT)
    save("five.npy", [5])
    save("café k=2.npy", [2])
    assert doppio.array(net, "--input", "café k=2.npy", "--input", "a=five.npy") == [3]
    assert doppio.array(net, "--input", "a=café k=2.npy", "--input", "five.npy") == [-3]
    assert "needs 'a' and 'b'" in doppio.refusal("run", net, "--input", "five.npy")
    assert "fed twice" in doppio.refusal("run", net, *["--input", "a=five.npy"] * 2)
    assert "'six.npy'" in doppio.refusal("run", net, "--input", "a=six.npy")


def test_an_unfed_input_is_named(doppio, digits):
    assert "'data' was not fed: add --input data=FILE" in doppio.refusal("run", digits)
    assert "--init FILE" in doppio.refusal("run", digits / "predict_net.pb")


def test_a_forgotten_init_net_is_suggested(doppio, digits):
    assert "--init" in doppio.refusal("run", digits / "predict_net.pb", "--input", digits / "3.png")


def test_a_run_on_one_of_two_placeholders_warns(doppio):
    steps = [op("Relu", "a", "c"), op("Exp", "b", "d"), op("Mul", "c d", "y")]
    net = write_model("net", steps, {"a": np.zeros(1), "b": np.zeros(1)})
    save("x.npy", [2])
    done = doppio.call("run", net, "--input", "a=x.npy")
    assert done.returncode == 0 and "input 'b' was not fed" in done.stderr
    assert doppio.array(net, "--input", "a=x.npy", "--input", "d=x.npy") == [4]


def test_a_run_on_a_placeholder_warns(doppio):
    fill = 'op { type: "ConstantFill" output: "x" arg { name: "shape" ints: 1 } }'
    Path("init.pbtxt").write_text(fill)
    done = doppio.call("run", "copy.pbtxt", "--init", "init.pbtxt")
    assert (done.returncode, done.stdout) == (0, "y: float32[1]\n  0\n")
    assert "'x' was not fed" in done.stderr


def test_saved_tensors_can_be_fed(doppio, model):
    net = model(SUBTRACT)
    save("five.npy", [5])
    save("two.npy", [2])
    feed = ["--input", "a=five.npy", "--input", "b=two.npy"]
    doppio("run", net, *feed, "--output", "b", "--output", "a", "--save", "both.pb")
    assert doppio.array(net, "--inputs", "both.pb", "-O0", "--threads", 1, "--device", "cpu") == [3]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (np.array([[1.5, -2]], np.float32), "float32[1, 2]\n  1.5, -2\n"),
        (np.array([2**62 + 1]), "int64[1]\n  4611686018427387905\n"),
        (np.array(True), "bool[]\n  true\n"),
        (np.array(["a\n"]), "string[1]\n  'a\\x0a'\n"),
        (np.zeros((0, 2), np.uint8), "uint8[0, 2]\n"),
        (
            np.array([*range(11), np.nan], np.float16),
            "float16[12]\n  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ...\n  min 0, max 10, mean 5, 1 NaN\n",
        ),
    ],
)
def test_summaries(doppio, values, text):
    np.save("x.npy", values)
    assert doppio("run", "copy.pbtxt", "--input", "x.npy") == f"y: {text}"


@pytest.mark.parametrize(
    "labels",
    [
        "ant\nbig bee\ncafé",
        "\ufeffant\r\nbig bee\r\ncafé\r\n",
        "\nant \n \n\tbig bee\rcafé\n\n",
    ],
)
def test_labels_as_people_save_them(doppio, labels):
    Path("labels.txt").write_bytes(labels.encode())
    save("x.npy", [[[[0.25]], [[0.125]], [[0.5]]]])
    assert doppio("run", "copy.pbtxt", "--input", "x.npy", "--labels", "labels.txt") == (
        "y: float32[1, 3, 1, 1]\n"
        "    0.5000  café (2)\n    0.2500  ant (0)\n    0.1250  big bee (1)\n"
    )


def test_each_item_of_a_batch_gets_its_classes(doppio):
    Path("labels.txt").write_text("no\nyes\n")
    save("x.npy", [[1, 2], [4, 3], [9, np.nan]])
    words = ["run", "copy.pbtxt", "--input", "x.npy", "--labels", "labels.txt", "--top", 1]
    assert doppio.json(*words)["outputs"][0]["top"] == [
        [{"class": 1, "label": "yes", "score": 2}],
        [{"class": 0, "label": "no", "score": 4}],
        [{"class": 1, "label": "yes", "score": None}],
    ]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(b"a\nb\nc\n", "has 3 labels"), (b"\n", "no labels"), ("a\nb".encode("utf-16"), "UTF-16")],
)
def test_labels_that_do_not_fit(doppio, labels, cause):
    Path("labels.txt").write_bytes(labels)
    save("x.npy", [[1, 2]])
    words = ["run", "copy.pbtxt", "--input", "x.npy", "--labels", "labels.txt", "--save", "y.npy"]
    assert cause in doppio.refusal(*words)


@pytest.mark.parametrize("option", ["--input=wrong.png", "--input=wrong.pb", "--labels=wrong.txt"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n", "web page"),
        (b"\x1f\x8b\x08\0", "gzip"),
    ],
)
def test_a_wrong_file_is_named_for_what_it_is(doppio, option, content, cause):
    Path(option.split("=")[1]).write_bytes(content)
    assert cause in doppio.refusal("run", "copy.pbtxt", option)


def test_names_and_labels_stay_text(doppio, model):
    net = model(r'type: "Copy" input: "x" output: "\033[2J\"\n\377"')
    Path("labels.txt").write_text('\x1b]0;"%s\x07')
    save("x.npy", [1])
    words = ["run", net, "--input", "x.npy", "--labels", "labels.txt"]
    assert doppio(*words).splitlines() == [
        r'\x1b[2J"\x0a\xff: float32[1]',
        r'    1.0000  \x1b]0;"%s\x07 (0)',
    ]
    (output,) = doppio.json(*words)["outputs"]
    assert output["name"] == '\x1b[2J"\n\ufffd'
    assert output["top"][0][0]["label"] == '\x1b]0;"%s\x07'


@pytest.mark.parametrize("target", ["x.npy", "link.npy", "net/init_net.pb", "net/../x.npy"])
def test_no_input_is_overwritten(doppio, digits, target):
    shutil.copytree(digits, "net")
    save("x.npy", np.zeros((1, 1, 8, 8)))
    Path("link.npy").symlink_to("x.npy")
    assert "would overwrite" in doppio.refusal("run", "net", "--input", "x.npy", "--save", target)


def test_an_earlier_result_is_overwritten(doppio, digits):
    shutil.copytree(digits, "net")
    doppio("run", "net", "--input", "net/1.png", "--save", "net/result.pb")
    first = Path("net/result.pb").read_bytes()
    doppio("run", "net", "--input", "net/2.png", "--save", "net/result.pb")
    assert Path("net/result.pb").read_bytes() != first


@pytest.mark.parametrize("target", ["y.npy", "y.pb"])
def test_a_failed_write_leaves_the_old_file(doppio, target):
    save("x.npy", np.ones(1000))
    Path(target).write_text("old")
    words = ["run", "copy.pbtxt", "--input", "x.npy", "--save", target]
    assert f"cannot write '{target}'" in doppio.refusal_on_a_full_disk(*words)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--save", "y.txt"], "must end in .npy"),
        (["--save", "nowhere/y.npy"], "cannot write 'nowhere/y.npy'"),
        (["--save", "y.npy", "--output", "x", "--output", "y"], "choose one with --output"),
        (["--output", "z"], "no blob called 'z'"),
        (["--precision", "fp8"], "not 'fp8'"),
        (["--device", "tpu"], "not 'tpu'"),
        (["--threads", "-1"], "not '-1'"),
        (["--threads", "1.5"], "not '1.5'"),
        (["--allow-write", "nowhere"], "existing folder"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_options(doppio, options, cause):
    save("x.npy", [1])
    assert cause in doppio.refusal("run", "copy.pbtxt", "--input", "x.npy", *options)


def test_a_net_saves_elsewhere_only_if_allowed(doppio, model, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    where = f'arg {{ name: "db" s: "{outside}/x.db" }} arg {{ name: "absolute_path" i: 1 }}'
    net = model(
        f'type: "Save" input: "x" {where} arg {{ name: "db_type" s: "minidb" }}',
        'type: "Copy" input: "x" output: "y"',
    )
    save("x.npy", [1])
    assert "x.db" in doppio.refusal("run", net, "--input", "x.npy")
    assert not (outside / "x.db").exists()
    doppio("run", net, "--input", "x.npy", "--allow-write", outside)
    assert (outside / "x.db").exists()


def test_a_declared_output_may_be_a_weight_that_no_operator_reads(doppio):
    lines = [op("Relu", "x", "y"), 'external_output: ["anchors", "gone", "y"]']
    net = write_model("net", lines, {"anchors": np.float32([7, 8])})
    save("x.npy", [-1])
    outputs = doppio.json("run", net, "--input", "x.npy")["outputs"]
    assert [(output["name"], output["shape"]) for output in outputs] == [
        ("anchors", [2]),
        ("y", [1]),
    ]
