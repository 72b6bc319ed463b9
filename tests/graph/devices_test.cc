// Placement, copies and replay, on the test device. The golden cases check the operators on it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

#include "doppio/context/backend.h"
#include "doppio/context/context_group.h"
#include "doppio/graph/predictor.h"
#include "doppio/graph/workspace.h"
#include "doppio/kernels/fill.h"
#include "doppio/operators/from_proto.h"
#include "tests/support/kernel_fixture.h"
#include "tests/support/operator_fixture.h"
#include "tests/support/test_device.h"

namespace doppio {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

constexpr Device kCpu;
constexpr int kRunsUntilReplay = 3;

OperatorDefinition Op(std::string type, std::vector<std::string> inputs,
                      std::vector<std::string> outputs, std::optional<Device> device = {},
                      std::vector<Argument> arguments = {}) {
  return {.type = std::move(type),
          .inputs = std::move(inputs),
          .outputs = std::move(outputs),
          .arguments = std::move(arguments),
          .device = device};
}

Floats ValuesOf(const Tensor& tensor) {
  const Tensor on_host = tensor.CopyTo(kCpu).value();
  return {on_host.values<float>().begin(), on_host.values<float>().end()};
}

Tensor Row(const Floats& values) { return TensorOf({1, std::ssize(values)}, values); }
Tensor Ones(int64_t count) { return Row(Floats(count, 1)); }

// How much a counter has grown.
class Growth {
 public:
  explicit Growth(const std::atomic<int64_t>& counter) : counter_(counter), start_(counter) {}
  int64_t operator()() const { return counter_ - start_; }

 private:
  const std::atomic<int64_t>& counter_;
  int64_t start_;
};

class Devices : public testing::Test {
 protected:
  void TearDown() override {
    TestDevices().capacity = capacity_;
    TestDevices().refuses_kernels = false;
  }

  Model MakeModel(std::vector<OperatorDefinition> operators, std::vector<NamedTensor> blobs = {}) {
    return Model::Create({{std::move(operators), {}, {"y"}}, {}, std::move(blobs)},
                         {.log = [this](std::string_view line) { warnings_.emplace_back(line); }})
        .value();
  }
  // As written, so that the steps are the operators.
  static Predictor MakePredictor(const Model& model, std::optional<Device> device = TestDevice()) {
    return Predictor::Create(model, {.device = device, .threads = 1, .optimize = false}).value();
  }
  // y = 2 * |x|
  Model Doubler() { return MakeModel({Op("Abs", {"x"}, {"a"}), Op("Add", {"a", "a"}, {"y"})}); }

  static absl::StatusOr<Floats> Try(Predictor& predictor, std::vector<NamedTensor> inputs) {
    DOPPIO_ASSIGN_OR_RETURN(const auto outputs, predictor.Run(inputs));
    EXPECT_EQ(outputs[0].tensor.device(), kCpu);
    return ValuesOf(outputs[0].tensor);
  }
  static Floats Run(Predictor& predictor, const Tensor& x) {
    return Try(predictor, {{"x", x}}).value();
  }
  static std::vector<Device> Places(const Predictor& predictor) {
    std::vector<Device> places;
    for (const StepReport& step : predictor.LastSteps()) places.push_back(step.device);
    return places;
  }

  const Device first_ = TestDevice(0);
  const Device second_ = TestDevice(1);
  const int64_t capacity_ = TestDevices().capacity;
  std::vector<std::string> warnings_;
};

TEST_F(Devices, TheHostCannotTouchTheTestDevice) {
  const Tensor tensor = Ones(1).CopyTo(first_).value();
  EXPECT_DEATH(EXPECT_EQ(*tensor.data<float>(), 1), "");
}

TEST_F(Devices, TheTestDeviceWorksLateAndOnItsOwnMemory) {
  const auto context = CreateContext(first_).value();
  const Context::Scope scope(*context);
  Tensor tensor = Ones(1).CopyTo(first_).value();
  const auto seven = kernels::FillValue::Of(7.0F);
  ASSERT_EQ(kernels::fill(*context, seven, 1, tensor.raw_data()), KernelStatus::kOk);
  EXPECT_THAT(ValuesOf(tensor), ElementsAre(1));
  ASSERT_EQ(context->Synchronize(), KernelStatus::kOk);
  EXPECT_THAT(ValuesOf(tensor), ElementsAre(7));
  float on_host = 0;
  EXPECT_DEATH(static_cast<void>(context->CopyBytes(tensor.raw_data(), &on_host, sizeof(on_host))),
               "memory of another device");
}

TEST_F(Devices, EveryContextGetsThePrecision) {
  const auto group = ContextGroup::Create(first_, {.precision = Precision::kTf32}, {}).value();
  EXPECT_EQ(group->Get(second_).value()->precision(), Precision::kTf32);
  EXPECT_EQ(CreateContext(first_).value()->precision(), Precision::kFp32);
}

TEST_F(Devices, CopiesOnlyWhereTheDeviceChanges) {
  const Model model =
      MakeModel({Op("Abs", {"x"}, {"a"}, first_), Op("Add", {"a", "x"}, {"b"}, first_),
                 Op("Sqr", {"b"}, {"c"}), Op("Add", {"c", "b"}, {"d"}),
                 Op("Sub", {"d", "a"}, {"y"}, second_)});
  Predictor predictor = MakePredictor(model, std::nullopt);
  for (int run = 0; run <= kRunsUntilReplay; ++run) {
    const Growth uploads(TestDevices().uploads);
    const Growth downloads(TestDevices().downloads);
    const auto v = static_cast<float>(run);
    EXPECT_THAT(Run(predictor, Row({-3, v})), ElementsAre(-3, 4 * v * v + v));
    EXPECT_EQ(uploads(), 2);    // x and d
    EXPECT_EQ(downloads(), 2);  // b and y
  }
  EXPECT_THAT(Places(predictor), ElementsAre(first_, first_, kCpu, kCpu, second_));

  Predictor forced = MakePredictor(model, kCpu);
  EXPECT_THAT(Run(forced, Row({2})), ElementsAre(18));
  EXPECT_THAT(Places(forced), testing::Each(kCpu));
}

TEST_F(Devices, AnOperatorsOptionComesBeforeItsNets) {
  const NetDefinition net = ParseNet(R"(
      device_option { device_type: 1 device_id: 3 }
      op { type: "Abs" }
      op { type: "Abs" device_option { device_type: 0 } })")
                                .value();
  EXPECT_EQ(net.operators[0].device, (Device{DeviceType::kCuda, 3}));
  EXPECT_EQ(net.operators[1].device, kCpu);
}

TEST_F(Devices, AMissingDeviceGivesOneWarningUnlessItIsForced) {
  const Device missing = TestDevice(kTestDeviceCount);
  const Model model =
      MakeModel({Op("Abs", {"x"}, {"a"}, missing), Op("Sqr", {"a"}, {"y"}, missing)});
  Predictor predictor = MakePredictor(model, std::nullopt);
  EXPECT_THAT(Run(predictor, Row({-3})), ElementsAre(9));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("runs on the CPU: cannot use custom:2: there are")));
  EXPECT_TRUE(IsRefusal(Predictor::Create(model, {.device = missing}).status(), "only two"));
}

TEST_F(Devices, OperatorsWithoutKernelsRunOnTheCpu) {
  Predictor predictor = MakePredictor(MakeModel(
      {Op("Abs", {"x"}, {"a"}), Op("EnforceFinite", {"a"}, {}), Op("Sqr", {"a"}, {"y"})}));
  EXPECT_THAT(Run(predictor, Row({-3})), ElementsAre(9));
  EXPECT_THAT(Places(predictor), ElementsAre(first_, kCpu, first_));

  TestDevices().refuses_kernels = true;
  EXPECT_THAT(Run(predictor, Row({-3, 2})), ElementsAre(9, 4));
  EXPECT_THAT(Places(predictor), testing::Each(kCpu));
  TestDevices().refuses_kernels = false;
  EXPECT_THAT(Run(predictor, Row({5})), ElementsAre(25));
  EXPECT_THAT(Places(predictor), ElementsAre(first_, kCpu, first_));
}

TEST_F(Devices, ShapeArithmeticStaysOnTheHostAndOutOfTheWay) {
  Predictor predictor = MakePredictor(
      MakeModel({Op("Abs", {"x"}, {"a"}), Op("Shape", {"a"}, {"shape"}),
                 Op("Gather", {"shape", "order"}, {"swapped"}),
                 Op("Reshape", {"a", "swapped"}, {"b", "old"}), Op("Add", {"b", "x"}, {"y"})},
                {{"order", TensorOf<int32_t>({2}, {1, 0})}}));
  for (int run = 0; run < kRunsUntilReplay; ++run) Run(predictor, Row({0, 0}));
  const Growth downloads(TestDevices().downloads);
  const Growth replays(TestDevices().replays);
  EXPECT_THAT(Run(predictor, Row({-1, 10})), ElementsAre(0, 11, 9, 20));
  EXPECT_THAT(Places(predictor), ElementsAre(first_, kCpu, kCpu, first_, first_));
  EXPECT_EQ(downloads(), 1);
  EXPECT_EQ(replays(), 1);
}

TEST_F(Devices, NewSliceBoundsAreNotReplayedOver) {
  Predictor predictor =
      MakePredictor(MakeModel({Op("Abs", {"x"}, {"a"}), Op("Slice", {"a", "starts", "ends"}, {"b"}),
                               Op("Sqr", {"b"}, {"y"})}));
  for (const int32_t start : {0, 0, 0, 0, 1, 1, 1, 1, 0}) {
    const auto y = Try(predictor, {{"x", Row({2, 3})},
                                   {"starts", TensorOf<int32_t>({2}, {0, start})},
                                   {"ends", TensorOf<int32_t>({2}, {1, start + 1})}});
    EXPECT_THAT(y.value(), ElementsAre(start == 0 ? 4 : 9));
  }
}

TEST_F(Devices, AWarmRunIsOneReplayAndAllocatesNothing) {
  Predictor predictor = MakePredictor(Doubler());
  for (int run = 0; run < kRunsUntilReplay; ++run) {
    for (const int size : {1, 2, 3}) Run(predictor, Ones(size));
  }
  const Growth launches(TestDevices().launches);
  const Growth allocations(TestDevices().allocations);
  const Growth replays(TestDevices().replays);
  EXPECT_THAT(Run(predictor, Row({-4, 5})), ElementsAre(8, 10));
  EXPECT_THAT(Run(predictor, Row({7})), ElementsAre(14));
  EXPECT_EQ(replays(), 2);
  EXPECT_EQ(launches(), 0);
  EXPECT_EQ(allocations(), 0);
}

TEST_F(Devices, RecordingsAreBounded) {
  Predictor predictor = MakePredictor(Doubler());
  const Growth recordings(TestDevices().recordings);
  for (int size = 1; size <= 100; ++size) {
    for (int run = 0; run < kRunsUntilReplay; ++run) {
      ASSERT_EQ(Run(predictor, Ones(size)), Floats(size, 2));
    }
  }
  EXPECT_GE(recordings(), 8);
  EXPECT_LE(recordings(), 32);
}

TEST_F(Devices, InputsAndOutputsMayBeOnTheDevice) {
  Predictor predictor = MakePredictor(Doubler());
  std::vector<NamedTensor> x = {{"x", Ones(2).CopyTo(first_).value()}};
  std::vector<NamedTensor> y = {{"y", Ones(2).CopyTo(first_).value()}};
  const Growth uploads(TestDevices().uploads);
  const Growth downloads(TestDevices().downloads);
  for (const float value : {1, 2, 3, 4, 5, 6}) {
    if (value == 5) std::swap(x[0].tensor, y[0].tensor);  // A recording knows its addresses.
    ASSERT_TRUE(x[0].tensor.CopyFrom(Row({value, -value})).ok());
    ASSERT_TRUE(predictor.RunInto(x, y).ok());
    EXPECT_THAT(ValuesOf(y[0].tensor), ElementsAre(2 * value, 2 * value));
  }
  EXPECT_EQ(uploads() + downloads(), 0);
  EXPECT_THAT(Run(predictor, Row({-1, 3}).CopyTo(second_).value()), ElementsAre(2, 6));
}

TEST_F(Devices, PredictorsShareTheWeightsOnADevice) {
  constexpr int64_t kWidth = 256;
  const Model model = MakeModel({Op("FC", {"x", "w", "b"}, {"y"})},
                                {{"w", TensorOf({kWidth, kWidth}, Floats(kWidth * kWidth, 1))},
                                 {"b", TensorOf({kWidth}, Floats(kWidth, 2))}});
  const Growth used(TestDevices().used_bytes);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Predictor predictor = MakePredictor(model);
      EXPECT_EQ(Run(predictor, Ones(kWidth)), Floats(kWidth, kWidth + 2));
    });
  }
  threads.clear();
  EXPECT_EQ(used() / (kWidth * kWidth * sizeof(float)), 1);
}

TEST_F(Devices, ALateFailureNamesItsOperatorAndLeavesNoTrace) {
  Predictor predictor = MakePredictor(MakeModel(
      {Op("Abs", {"x"}, {"a"}), Op("BatchGather", {"a", "i"}, {"b"}), Op("Sqr", {"b"}, {"y"})}));
  const auto pick = [&](int32_t index) {
    return Try(predictor, {{"x", Row({2, 3})}, {"i", TensorOf<int32_t>({1}, {index})}});
  };
  for (int run = 0; run <= kRunsUntilReplay; ++run) {
    EXPECT_TRUE(IsRefusal(pick(2).status(), "operator 1 (BatchGather): an index"));
    EXPECT_THAT(pick(1).value(), ElementsAre(9));
  }
}

TEST_F(Devices, RunningOutOfMemoryLeavesThePredictorUsable) {
  constexpr int64_t kCount = 1 << 16;
  Predictor predictor = MakePredictor(Doubler());
  TestDevices().capacity = TestDevices().used_bytes + 4 * kCount * sizeof(float);
  const absl::Status refusal = Try(predictor, {{"x", Ones(2 * kCount)}}).status();
  EXPECT_TRUE(absl::IsResourceExhausted(refusal));
  EXPECT_TRUE(IsRefusal(refusal, "out of memory on custom:0"));
  // Each of these fits only if the memory that is kept for the one before is given up.
  for (const int64_t count : {kCount, kCount - 1, kCount}) {
    EXPECT_EQ(Run(predictor, Ones(count)), Floats(count, 2));
  }
}

TEST_F(Devices, AWorkspaceKeepsBlobsWhereTheyAreMade) {
  Workspace parent;
  ASSERT_TRUE(parent.FeedBlob("x", Row({-3})).ok());
  ASSERT_TRUE(parent.RunOperatorOnce(Op("CopyCPUToGPU", {"x"}, {"a"}, first_)).ok());
  const Growth used(TestDevices().used_bytes);
  ASSERT_TRUE(parent.RunOperatorOnce(Op("Abs", {"a"}, {"b"}, first_)).ok());
  const int64_t one_blob = used();
  EXPECT_GT(one_blob, 0);
  ASSERT_TRUE(parent.RunOperatorOnce(Op("CopyGPUToCPU", {"b"}, {"c"}, first_)).ok());
  EXPECT_EQ(used(), one_blob);
  EXPECT_EQ(parent.FetchBlob("b")->device(), kCpu);

  Workspace child({.parent = &parent});
  ASSERT_TRUE(child.RunOperatorOnce(Op("Mul", {"a", "c"}, {"y"})).ok());
  EXPECT_THAT(ValuesOf(child.FetchBlob("y").value()), ElementsAre(-9));
}

// Each golden case has one operator. These nets have every pattern of sharing and of changing
// device.
TEST_F(Devices, RandomMixedNetsAgreeWithTheCpu) {
  const std::vector<Device> devices = {kCpu, first_, first_, first_, second_};
  const std::vector<std::string> unary = {"Abs", "Negative", "Copy", "Transpose", "CopyCPUToGPU"};
  TestRandom random;
  const auto any = [&](const auto& list) { return list[random.Between(0, std::ssize(list) - 1)]; };
  for (int round = 0; round < 100; ++round) {
    std::vector<std::string> blobs = {"w", "x", "b0"};
    std::vector<OperatorDefinition> operators = {Op("Sub", {"x", "w"}, {"b0"}, first_)};
    for (int i = 0; i < 12; ++i) {
      const std::string y = i == 11 ? "y" : Cat("b", random.Between(0, 4));
      operators.push_back(random.OneIn(2)
                              ? Op(any(unary), {any(blobs)}, {y}, any(devices))
                              : Op("Sub", {blobs.back(), any(blobs)}, {y}, any(devices)));
      blobs.push_back(y);
    }
    const Model model = MakeModel(std::move(operators), {{"w", Row({5})}});
    Predictor reference = MakePredictor(model, kCpu);
    Predictor mixed = Predictor::Create(model, {.threads = 1, .optimize = random.OneIn(2)}).value();
    for (const int64_t side : {2, 2, 2, 2, 3, 2}) {
      const Guarded<int> values = random.Integers<int>(side * side, -9, 9);
      const Tensor x = TensorOf({side, side}, Floats(values.begin(), values.end()));
      ASSERT_EQ(Run(mixed, x.CopyTo(side == 3 ? second_ : kCpu).value()), Run(reference, x))
          << round;
    }
  }
}

TEST_F(Devices, SubNetsRunWhereTheyAskTo) {
  const auto branch =
      std::make_shared<NetDefinition>(NetDefinition{{Op("Sqr", {"x"}, {"y"}, second_)}});
  Predictor predictor =
      MakePredictor(MakeModel({Op("If", {"go"}, {"y"}, {}, {{.name = "then_net", .net = branch}})}),
                    std::nullopt);
  const Tensor go = Tensor::Of<bool>({}, {true}).value();
  const Growth launches(TestDevices().launches);
  EXPECT_THAT(Try(predictor, {{"x", Row({3})}, {"go", go}}).value(), ElementsAre(9));
  EXPECT_EQ(launches(), 1);
}

// Such a step downloads nothing, and so does not wait for the clearing of the state.
TEST_F(Devices, ARecurrentStateThatTheHostComputesIsKept) {
  const NetDefinition net = ParseNet(R"(
      op { type: "RecurrentNetwork" input: ["x", "start"] output: ["y", "scratch"]
        arg { name: "step_net" n { op { type: "ConstantFill" output: "new"
          arg { name: "shape" ints: [1, 1, 1] } arg { name: "value" f: 7 } } } }
        arg { name: "recurrent_states" strings: "h" }
        arg { name: "initial_recurrent_state_ids" ints: 1 }
        arg { name: "link_internal" strings: "new" } arg { name: "link_external" strings: "h" }
        arg { name: "link_offset" ints: 1 }
        arg { name: "alias_src" strings: "h" } arg { name: "alias_dst" strings: "y" }
        arg { name: "alias_offset" ints: 1 } })")
                                .value();
  Predictor predictor = MakePredictor(MakeModel(net.operators));
  const Tensor x = TensorOf({2, 1, 1}, Floats{1, 2});
  EXPECT_THAT(Try(predictor, {{"x", x}, {"start", Ones(1)}}).value(), ElementsAre(7, 7));
  EXPECT_THAT(Places(predictor), ElementsAre(first_));
}

}  // namespace
}  // namespace doppio
