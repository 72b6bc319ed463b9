"""`doppio diff`."""

import json
from pathlib import Path

import numpy as np
import pytest
from nets import ImageNet, hostile_model, op, quoted, random_image_net, write_model

X = ["--input", "x=x.npy"]


def diff(doppio, *words):
    done = doppio.call("diff", *words, "--json")
    assert done.stderr == ""
    report = json.loads(done.stdout)
    assert done.returncode == (1 if report["first_departure"] else 0)
    return report


def writes(report):
    return [(blob["name"], blob["operator"]["index"]) for blob in report["blobs"]]


@pytest.mark.parametrize("seed", range(12))
def test_blobs_are_followed_through_every_pass(doppio, seed):
    net = random_image_net(seed)
    report = diff(doppio, net.write("net"), *X)
    assert report["sides"] == ["net -O0", "net"]
    assert report["first_departure"] is None
    for name, index in writes(report):
        assert f"output: {quoted(name)}" in net.operators[index]
    assert writes(report)[-1][1] == len(net.operators) - 3  # The last but the Copy.


def test_watching_does_not_keep_operators_from_fusing(doppio):
    net = ImageNet(1)
    y = net.conv("x", 8, 3)
    net.add("Tanh", [net.relu(net.norm(y, "normal"))], "y")
    np.save("x.npy", net.random.normal(size=(1, 4, 8, 8)).astype(np.float32))
    first = diff(doppio, net.write("net"), *X, "--tolerance", 0)["first_departure"]
    assert (first["name"], first["operator"]) == ("normal", {"index": 2, "type": "Relu"})
    assert first["steps"] == [[2], [0, 1, 2]]
    assert first["shapes"] == [[1, 8, 8, 8]] * 2


@pytest.mark.parametrize("limit", [[], ["--max-kept-bytes", 0]])
def test_a_changed_weight_shows_in_a_part_of_a_concat(doppio, limit):
    net = ImageNet(2)
    stem = net.conv("x", 6)
    left, right = net.conv(stem, 3), net.conv(stem, 2)
    net.conv(net.concat(left, right), 4)
    net.operators.append('external_output: "b4"')
    net.write("good")
    net.weights["w3"][1] += 0.25  # The bias of `left`.
    np.save("x.npy", np.ones((1, 4, 5, 5), np.float32))
    report = diff(doppio, "good", net.write("bad"), *X, *limit)
    assert writes(report) == [("b0", 0), ("b1", 1), ("b3", 3), ("b4", 4)]
    first = report["first_departure"]
    assert (first["name"], first["departing"], first["position"][1]) == (left, 25, 1)
    assert first["largest"] == pytest.approx(0.25, abs=1e-6)
    other_weights = diff(doppio, "good", "--other-init", "bad/init_net.pbtxt", *X)
    assert other_weights["first_departure"] == first


@pytest.mark.parametrize(("bias", "sibling"), [("w3", "b1"), ("w5", "b2")])
def test_a_changed_weight_shows_in_one_of_merged_siblings(doppio, bias, sibling):
    net = ImageNet(3)
    stem = net.conv("x", 128)
    read_in_place, sliced_out = net.conv(stem, 3), net.conv(stem, 2)
    net.concat(net.conv(read_in_place, 4, 3), sliced_out)
    net.operators.append('external_output: "b4"')
    net.write("good")
    net.weights[bias][1] += 0.25
    np.save("x.npy", np.ones((1, 4, 5, 5), np.float32))
    first = diff(doppio, "good", net.write("bad"), *X)["first_departure"]
    assert (first["name"], first["departing"], first["position"][1]) == (sibling, 25, 1)
    assert {1, 2} <= set(first["steps"][0])
    assert "(layout for 2)" in doppio("profile", "good", *X, "--seconds", 0)


def test_each_write_in_place_is_compared(doppio):
    def net(name, *scales):
        steps = [op("Scale", "x", "x", scale=scale) for scale in scales]
        return write_model(name, [*steps, op("Abs", "x", "y")])

    np.save("x.npy", np.float32([1, 2]))
    a, b, short = net("a", 1.0, 2.0, 3.0), net("b", 1.0, 3.0, 2.0), net("short", 6.0)
    report = diff(doppio, a, b, *X, "-O0")
    assert [blob["departs"] for blob in report["blobs"]] == [False, True, False, False]
    assert report["first_departure"]["values"] == ["4", "6"]
    assert not report["outputs"][0]["departs"]
    report = diff(doppio, a, short, *X, "-O0")
    assert (writes(report), report["first_departure"]) == ([("x", 2), ("y", 3)], None)


def test_both_runs_draw_the_same_random_numbers(doppio):
    net = write_model("net", [op("GaussianFill", "x", "noise"), op("Sum", "x noise w", "y")])
    Path("net/init_net.pbtxt").write_text(op("XavierFill", [], "w", shape=[4, 4]))
    np.save("x.npy", np.ones((4, 4), np.float32))
    report = diff(doppio, net, *X)
    assert (writes(report), report["first_departure"]) == ([("noise", 0), ("y", 1)], None)


def test_a_device_is_held_against_the_cpu(doppio):
    doppio.command = doppio.command.with_name("doppio_with_test_device")
    net = random_image_net(0).write("net")
    report = diff(doppio, net, *X, "--device", "custom")
    assert report["sides"] == ["net --device cpu", "net --device custom:0"]
    assert report["first_departure"] is None
    assert writes(report) == writes(diff(doppio, net, net, *X))
    steps = doppio.json("profile", net, *X, "--device", "custom", "--seconds", 0)["steps"]
    assert "custom:0" in {step["device"] for step in steps}


def test_base_sets_the_first_run(doppio, digits):
    words = [digits, "--input", digits / "3.png"]
    first, _ = diff(doppio, *words, "--base", "O0,cpu,fp32,threads=1")["sides"]
    assert first.endswith(" -O0 --device cpu --threads 1")
    assert "--base takes" in doppio.refusal("diff", *words, "--base", "fast")


NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("a", "b", "departing"),
    [
        (np.float32([100, 0]), np.float32([100, 0.009]), 0),
        (np.float32([100, 0]), np.float32([100, 0.011]), 1),
        (np.float32([NAN, INF, 0.0]), np.float32([-NAN, INF, -0.0]), 0),
        (np.float32([NAN, INF, INF, 1]), np.float32([1, -INF, INF, 2]), 3),
        (np.float32([0]), np.float32([1e-30]), 1),
        (np.float16([1.5]), np.float64([1.5]), 0),
        (np.int64([2**62, -(2**63)]), np.int64([2**62 + 1, 2**63 - 1]), 2),
        (np.int32([10**9]), np.int32([10**9 + 1]), 1),
        (np.array(["a", "b"]), np.array(["a", "c"]), 1),
        (np.zeros((0, 3)), np.zeros((0, 3)), 0),
        (np.zeros((1, 3)), np.zeros(3), None),
        (np.array(["1"]), np.ones(1), None),
    ],
)
def test_saved_arrays(doppio, a, b, departing):
    np.save("a.npy", a)
    np.save("b.npy", b)
    (output,) = diff(doppio, "a.npy", "b.npy")["outputs"]
    assert (output.get("departing"), output["departs"]) == (departing, departing != 0)
    assert ("First to depart" in doppio.call("diff", "a.npy", "b.npy").stdout) == output["departs"]


def test_saved_outputs_against_each_other_and_a_model(doppio, digits):
    three = ["--input", digits / "3.png"]
    doppio("run", digits, *three, "--output", "fc1", "--output", "softmax", "--save", "both.pb")
    doppio("run", digits, *three, "--save", "one.pb")
    report = diff(doppio, digits, "both.pb", *three)
    assert [output["name"] for output in report["outputs"]] == ["fc1", "softmax"]
    assert report["first_departure"] is None
    assert diff(doppio, "both.pb", digits, "--input", digits / "4.png")["first_departure"]
    assert diff(doppio, "one.pb", "both.pb")["first_departure"]["shapes"] == [None, [1, 64]]
    assert diff(doppio, "one.pb", "both.pb", "--output", "softmax")["first_departure"] is None
    assert "name a model or another" in doppio.refusal("diff", "one.pb")
    assert "missing.pb" in doppio.refusal("diff", "one.pb", "missing.pb")


def test_an_error_says_which_run_failed(doppio):
    np.save("x.npy", np.ones(1, np.float32))
    message = doppio.refusal("diff", "copy.pbtxt", write_model("net", [op("Odd", "x", "y")]), *X)
    assert "second run" in message
    assert "Odd" in message


def test_hostile_names_stay_text(doppio):
    np.save("x.npy", np.ones((1, 2), np.float32))
    text = doppio("diff", hostile_model(), *X, "--all")
    assert "line\\x0abreak\\x1b[31m\\x00" in text
    assert "\x1b" not in text
