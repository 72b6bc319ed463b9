"""The help, `doppio bench` and `doppio ops`."""

import numpy as np
import pytest


@pytest.mark.parametrize("words", [[], ["run"], ["bench"]])
def test_help_shows_examples(doppio, words):
    assert "Examples:\n  doppio " in doppio(*words, "--help")


def test_a_subcommand_is_needed(doppio):
    assert "Subcommands:" in doppio.refusal()


def test_bench_reports_its_figures(doppio, digits):
    report = doppio.json("bench", digits, "--input", digits / "3.png", "--seconds", 0)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert report["runs"] >= 3
    assert min(report["load_ms"], report["peak_rss_mb"]) > 0


def test_bench_takes_an_output_that_changes_shape(doppio, model):
    grow = 'type: "Append" input: ["log", "x"] output: "log"'
    np.save("x.npy", np.ones(1, np.float32))
    words = ["bench", model(grow, log=[1]), "--input", "x=x.npy", "--output", "log"]
    assert "median of" in doppio(*words, "--seconds", 0)


def test_ops_describes_each_operator(doppio):
    operators = {operator["name"]: operator for operator in doppio.json("ops")}
    assert [line.split()[0] for line in doppio("ops").splitlines()] == list(operators)
    assert all(entry["doc"] and "cpu" in entry["devices"] for entry in operators.values())
    softmax = operators["Softmax"]
    assert softmax["inputs"][0]["types"] == ["float32"]
    assert softmax["arguments"] == [
        {"name": "axis", "kind": "int", "required": False, "default": "1"}
    ]
