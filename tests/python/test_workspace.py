"""Caffe2's workspace calls. The expected results are those of Caffe2 1.10."""

import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import doppio
from doppio import caffe2_pb2, core, predictor_exporter, utils, workspace

TWO = np.array([0, 1], np.float32)


def lists(arrays):
    return [array.tolist() for array in arrays]


@pytest.fixture
def nets(digits):
    return [(digits / f"{name}_net.pb").read_bytes() for name in ("init", "predict")]


def test_blobs_are_copies():
    array = TWO.copy()
    assert workspace.FeedBlob("b", array, core.DeviceOption(caffe2_pb2.CUDA)) is True
    workspace.blobs[core.BlobReference("a")] = utils.NumpyArrayToCaffe2Tensor(array)
    array.fill(9)
    workspace.FetchBlob("b").fill(9)
    assert lists(workspace.FetchBlobs([b"a", "b"])) == [[0, 1], [0, 1]]
    assert workspace.Blobs() == list(workspace.blobs) == ["a", "b"]
    assert ("a" in workspace.blobs, workspace.HasBlob("c")) == (True, False)


def test_a_lone_string_is_no_array():
    workspace.FeedBlob("s", "é")
    assert workspace.FetchBlob("s") == "é".encode()
    workspace.FeedBlob("s", np.array("a", object))
    assert workspace.FetchBlob("s").shape == ()


def test_blobs_that_are_no_arrays():
    assert workspace.CreateBlob("e") is True
    assert workspace.FetchBlob("e") == b"e, a C++ native class of type nullptr (uninitialized)."
    workspace.FeedBlob("x", TWO)
    quantize = core.CreateOperator("Int8Quantize", "x", "q", Y_scale=0.5, Y_zero_point=3)
    assert workspace.RunOperatorOnce(quantize) is True
    data, scale, zero_point = workspace.FetchInt8Blob("q")
    assert (data.tolist(), scale, zero_point) == ([3, 5], 0.5, 3)
    with pytest.raises(TypeError, match="FetchInt8Blob"):
        workspace.FetchBlob("q")
    workspace.FeedBlob("again", workspace.FetchInt8Blob("q"))
    assert workspace.FetchInt8Blob("again").dequantize().tolist() == [0, 1]


def test_workspaces_are_apart():
    workspace.FeedBlob("a", TWO)
    with pytest.raises(RuntimeError, match="create_if_missing"):
        workspace.SwitchWorkspace("absent")
    with workspace.WorkspaceGuard("other"):
        assert (workspace.CurrentWorkspace(), workspace.Blobs()) == ("other", [])
        assert workspace.ResetWorkspace() is True
    assert (workspace.CurrentWorkspace(), workspace.Blobs()) == ("default", ["a"])


@pytest.mark.parametrize(
    "form",
    [bytes, caffe2_pb2.NetDef.FromString, lambda b: core.Net(caffe2_pb2.NetDef.FromString(b))],
)
def test_a_net_is_bytes_a_netdef_or_a_net(digits, nets, pictures, form):
    init, predict = map(form, nets)
    expected = doppio.load(digits)(pictures)
    assert lists(workspace.Predictor(init, predict).run([pictures])) == [expected.tolist()]
    assert workspace.Blobs() == []

    assert workspace.RunNetOnce(init) is workspace.CreateNet(predict) is True
    workspace.FeedBlob("data", pictures)
    assert workspace.RunNet(predict, num_iter=2) is True
    assert_allclose(workspace.FetchBlob("softmax"), expected, atol=1e-5)


def test_mistakes_are_runtime_errors(nets, pictures):
    predictor = workspace.Predictor(*nets)
    predictor.run({"data": pictures})
    workspace.RunNetOnce(nets[0])
    workspace.CreateNet(nets[1])
    for call, words in [
        (lambda: workspace.FetchBlob("dta"), "no blob 'dta'; did you mean 'data'"),
        (lambda: workspace.RunNet("digit"), "no net 'digit'; did you mean 'digits'"),
        (lambda: workspace.CreateNet(nets[1]), "'digits' already"),
        (lambda: workspace.RunNet("digits", allow_fail=True), "Conv"),
        (lambda: workspace.RunOperatorOnce(core.CreateOperator("Nope", [], "y")), "'Nope'"),
        (lambda: workspace.RunOperatorOnce(b"\xff"), "no OperatorDef"),
        (lambda: predictor.run({"dta": pictures}), "'dta'"),
        (lambda: predictor.run([pictures] * 30), "30 arrays"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            call()


@pytest.fixture
def accumulator():
    """s += x, and o = s + b. The init net sets s to 1."""
    init, predict = core.Net("init"), core.Net("predict")
    init.ConstantFill([], "s", shape=[2], value=1.0)
    predict.AddExternalOutput(predict.Add(["x", "s"], "s").Add("b", "o"))
    return init, predict


@pytest.mark.parametrize("shared", [[], ["x"], ["o"]])
def test_a_predictor_keeps_what_was_fed_and_what_the_net_wrote(accumulator, shared):
    for name in shared:
        workspace.CreateBlob(name)
    predictor = workspace.Predictor(*accumulator)
    requests = [{"x": TWO, "b": TWO * 0}, [TWO], {"s": TWO}, {}]
    assert [predictor.run(r)[0].tolist() for r in requests] == [[1, 2], [1, 3], [0, 2], [0, 3]]


def test_a_predictor_uses_the_blobs_that_the_workspace_has(accumulator):
    workspace.FeedBlob("b", TWO)
    workspace.CreateBlob("o")
    predictor = workspace.Predictor(*accumulator)
    assert lists(predictor.run([TWO])) == [[1, 3]]
    workspace.FeedBlob("b", TWO * 9)
    assert lists(predictor.run([TWO])) == lists([workspace.FetchBlob("o")]) == [[1, 12]]
    assert workspace.Blobs() == ["b", "o"]
    workspace.ResetWorkspace()
    assert lists(predictor.run([TWO])) == [[1, 13]]


@pytest.fixture
def adder():
    net = core.Net("adder")
    net.AddExternalOutput(net.Add(["x", "b"], "y"))
    return net


@pytest.mark.parametrize("wrap", [np.asarray, memoryview])
@pytest.mark.parametrize(("size", "times"), [(2, 1), (2, 3), (1 << 16, 1)])
def test_a_predictor_keeps_a_copy_of_what_was_fed(adder, wrap, size, times):
    predictor, b = workspace.Predictor(b"", adder), np.zeros(size, np.float32)
    for _ in range(times):
        b += 1
        predictor.run([TWO[:1], wrap(b)])
    b.fill(9)
    assert set(predictor.run([TWO[1:]])[0]) == {times + 1}


def test_a_predictor_returns_no_state_in_place_of_a_repeated_output():
    net = core.Net("net")
    net.AddExternalOutput(net.Add(["x", "s"], "s").Negative([], "y"), "y")
    assert lists(workspace.Predictor(b"", net).run({"x": TWO, "s": TWO})) == [[0, -2], [0, -2]]


def test_a_predictor_keeps_what_a_failed_request_fed(adder):
    predictor = workspace.Predictor(b"", adder)
    with pytest.raises(RuntimeError, match="Add"):
        predictor.run([np.zeros(3, np.float32), TWO])
    assert lists(predictor.run([TWO])) == [[0, 2]]


def test_a_predictor_borrows_a_stream_of_large_arrays_and_never_reads_a_stale_one(adder):
    predictor, b = workspace.Predictor(b"", adder), np.zeros(1 << 16, np.float32)
    for _ in range(2):
        predictor.run([TWO[:1], b])
    with pytest.raises(RuntimeError, match="feed 'b' again"):
        predictor.run([TWO[1:]])
    predictor.run([TWO[:1], b])
    b.fill(9)
    assert set(predictor.run([TWO[1:]])[0]) == {1}


def test_a_predictors_inputs_stay_the_workspaces_once_they_are_fed(adder):
    workspace.FeedBlob("b", TWO)
    predictor = workspace.Predictor(b"", adder)
    assert lists(predictor.run([TWO, TWO * 2])) == [[0, 3]]
    assert workspace.FetchBlob("b").tolist() == [0, 2]
    workspace.FeedBlob("b", TWO * 5)
    assert lists(predictor.run([TWO])) == [[0, 6]]


def test_a_predictor_returns_each_declared_output():
    net = core.Net("net")
    net.Negative("x", "y")
    assert workspace.Predictor(b"", net).run([TWO]) == []
    net.AddExternalOutput("y", "x", "y")
    assert lists(workspace.Predictor(b"", net).run([TWO])) == [[0, -1], [0, 1], [0, -1]]


def test_relative_databases_are_beneath_the_root(tmp_path):
    workspace.ResetWorkspace(tmp_path / "root")
    workspace.FeedBlob("x", TWO)
    workspace.RunOperatorOnce(core.CreateOperator("Save", "x", [], db="x.db", db_type="minidb"))
    assert (tmp_path / "root/x.db").exists()
    workspace.ResetWorkspace()
    workspace.RunOperatorOnce(core.CreateOperator("Load", [], "x", db="x.db", db_type="minidb"))
    assert workspace.FetchBlob("x").tolist() == [0, 1]


def test_a_sub_nets_databases_are_beneath_the_root_too(tmp_path):
    workspace.ResetWorkspace(tmp_path / "root")
    workspace.FeedBlob("x", np.array(True))
    branch = caffe2_pb2.NetDef(op=[core.CreateOperator("Save", "x", [], db="x", db_type="minidb")])
    workspace.RunOperatorOnce(core.CreateOperator("If", "x", [], then_net=branch))
    assert (tmp_path / "root/x").exists()


def test_a_net_may_leave_its_folders_only_for_a_path_that_the_script_named(tmp_path):
    arguments = {"db": str(tmp_path / "x.db"), "db_type": "minidb", "absolute_path": 1}
    listed = [utils.MakeArgument(*pair) for pair in arguments.items()]
    workspace.FeedBlob("x", TWO)
    for kind, inputs, outputs in ("Save", ["x"], []), ("Load", [], ["x"]):
        stored = caffe2_pb2.OperatorDef(type=kind, input=inputs, output=outputs, arg=listed)
        with pytest.raises(RuntimeError, match="outside the folders"):
            workspace.RunOperatorOnce(stored)
        assert workspace.RunOperatorOnce(core.CreateOperator(kind, inputs, outputs, **arguments))


@pytest.fixture
def predictor_file(tmp_path):
    """y = x * w, laid out as by Caffe2's exporter, outside the current folder."""
    meta = caffe2_pb2.MetaNetDef()
    for key, operator in {
        "GLOBAL_INIT_NET_TYPE": core.CreateOperator("Load", "!!PREDICTOR_DBREADER", "w"),
        "PREDICT_INIT_NET_TYPE": core.CreateOperator("ConstantFill", [], "x", shape=[2]),
        "PREDICT_NET_TYPE": core.CreateOperator("Mul", ["x", "w"], "y"),
    }.items():
        meta.nets.add(key=key, value=caffe2_pb2.NetDef(name=key, op=[operator]))
    records = {
        b"w#%0": caffe2_pb2.BlobProto(
            type="Tensor", tensor=utils.NumpyArrayToCaffe2Tensor(TWO + 2)
        ),
        b"!!META_NET_DEF": caffe2_pb2.BlobProto(
            type="std::string", content=meta.SerializeToString()
        ),
    }
    with open(tmp_path / "model.minidb", "wb") as file:
        for key, blob in records.items():
            value = blob.SerializeToString()
            file.write(struct.pack("<ii", len(key), len(value)) + key + value)
    return str(tmp_path / "model.minidb")


def test_prepare_prediction_net(predictor_file):
    net = predictor_exporter.prepare_prediction_net(predictor_file, "minidb")
    assert workspace.Blobs() == ["!!META_NET_DEF", "!!PREDICTOR_DBREADER", "w", "x", "y"]
    workspace.FeedBlob("x", TWO)
    workspace.RunNet(net)
    assert workspace.FetchBlob("y").tolist() == [0, 3]


def test_load_from_db_places_the_nets_and_leaves_running_them_to_the_script(predictor_file):
    with core.DeviceScope(core.DeviceOption(caffe2_pb2.CPU, random_seed=2)):
        meta = predictor_exporter.load_from_db(predictor_file, "minidb")
    assert [entry.value.op[0].device_option.random_seed for entry in meta.nets] == [2, 2, 2]
    assert not workspace.HasBlob("w")
    workspace.RunNetOnce(doppio.predictor_py_utils.GetNet(meta, "GLOBAL_INIT_NET_TYPE"))
    assert workspace.FetchBlob("w").tolist() == [2, 3]


def test_a_checkpoint_is_no_predictor_file():
    workspace.FeedBlob("x", TWO)
    workspace.RunOperatorOnce(core.CreateOperator("Save", "x", [], db="x.db", db_type="minidb"))
    with pytest.raises(RuntimeError, match=r"META_NET_DEF.*x\.db"):
        predictor_exporter.load_from_db(Path("x.db"), "minidb")
