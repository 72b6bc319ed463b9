// A predictor over a stream of requests.

#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "doppio/context/backend.h"
#include "doppio/graph/predictor.h"
#include "doppio/graph/step.h"
#include "tests/support/nets.h"

namespace doppio {
namespace {

constexpr int64_t kChannels = 8;
constexpr int64_t kTableRows = 10;
constexpr int64_t kLargestSide = 20;
constexpr int64_t kLargestBatch = 3;
constexpr int32_t kLongestBag = 30;

// Counts the bytes that tensors, packed weights and scratch hold on the CPU.
class CountingAllocator final : public Allocator {
 public:
  explicit CountingAllocator(std::shared_ptr<Allocator> source) : source_(std::move(source)) {}

  DataPtr Allocate(size_t bytes, Device device) override {
    auto memory = std::make_shared<DataPtr>(source_->Allocate(bytes, device));
    *held_ += bytes;
    return {memory->get(), device, [memory, bytes, held = held_](void*) { *held -= bytes; }};
  }
  size_t held() const { return *held_; }

 private:
  std::shared_ptr<Allocator> source_;
  std::shared_ptr<std::atomic<size_t>> held_ = std::make_shared<std::atomic<size_t>>();
};

class ServingTest : public testing::Test {
 protected:
  ServingTest() { BackendRegistry::Global().SetAllocator(DeviceType::kCpu, counter_); }
  ~ServingTest() override { BackendRegistry::Global().SetAllocator(DeviceType::kCpu, usual_); }

  // Features of a picture and of a bag of indices, multiplied together.
  Predictor MakePredictor() {
    return PredictorOf(
        ModelOf({{"Conv",
                  {"picture", "filter"},
                  {"maps"},
                  {IntArgument("kernel", 3), IntArgument("pad", 1)}},
                 {"AveragePool", {"maps"}, {"means"}, {IntArgument("global_pooling", 1)}},
                 {"FC", {"means", "matrix", "bias"}, {"seen"}},
                 {"SparseLengthsSum", {"table", "indices", "lengths"}, {"looked_up"}},
                 {"DotProduct", {"seen", "looked_up"}, {"score"}}},
                {{"filter", RandomTensor(random_, {kChannels, kChannels, 3, 3})},
                 {"matrix", RandomTensor(random_, {kChannels, kChannels})},
                 {"bias", RandomTensor(random_, {kChannels})},
                 {"table", RandomTensor(random_, {kTableRows, kChannels})}}));
  }

  std::vector<NamedTensor> Request(int64_t batch, int64_t height, int64_t width, int32_t bag) {
    const Shape shape = {batch, kChannels, height, width};
    return {{"picture", Tensor(pixels_.WithShape(shape), pixels_.storage())},
            {"indices", TensorOf({batch * bag}, std::vector<int32_t>(batch * bag, 1))},
            {"lengths", TensorOf({batch}, std::vector<int32_t>(batch, bag))}};
  }

  std::shared_ptr<Allocator> usual_ = BackendRegistry::Global().GetAllocator(Device{}).value();
  std::shared_ptr<CountingAllocator> counter_ = std::make_shared<CountingAllocator>(usual_);
  TestRandom random_{1};
  Tensor pixels_ = RandomTensor(random_, {kLargestBatch, kChannels, kLargestSide, kLargestSide});
};

TEST_F(ServingTest, MemoryStopsGrowingWhileSizesKeepChanging) {
  Predictor predictor = MakePredictor();
  const auto serve = [&](int requests) {
    for (int i = 0; i < requests; ++i) {
      const auto request = Request(
          random_.Between(1, kLargestBatch), random_.Between(1, kLargestSide),
          random_.Between(1, kLargestSide), static_cast<int32_t>(random_.Between(0, kLongestBag)));
      ASSERT_EQ(predictor.Run(request).status(), absl::OkStatus());
    }
  };
  const size_t idle = counter_->held();
  ASSERT_TRUE(predictor.Run(Request(kLargestBatch, kLargestSide, kLargestSide, kLongestBag)).ok());
  serve(100);
  const size_t early = counter_->held() - idle;
  ASSERT_GT(early, pixels_.bytes());

  // Most of these have sizes not seen before. A few may want the filter packed another way.
  serve(10000);
  EXPECT_LT(counter_->held() - idle, 2 * early);
}

TEST_F(ServingTest, AnObserverSeesEachStepUntilItIsRemoved) {
  struct Log final : StepObserver {
    void BeforeStep() override { events.emplace_back("before"); }
    void AfterStep(const Step& step, std::span<Tensor* const> outputs) override {
      events.push_back(step.node().type());
      last_shape = outputs[0]->shape();
    }
    std::vector<std::string> events;
    Shape last_shape;
  } log;
  Predictor predictor = MakePredictor();
  predictor.Observe(&log);
  ASSERT_TRUE(predictor.Run(Request(2, 5, 5, 1)).ok());
  predictor.Observe(nullptr);
  ASSERT_TRUE(predictor.Run(Request(3, 5, 5, 1)).ok());

  std::vector<std::string> expected;
  for (const StepReport& step : predictor.LastSteps()) {
    expected.insert(expected.end(), {"before", step.type});
  }
  EXPECT_EQ(log.events, expected);
  EXPECT_EQ(log.last_shape, Shape({2}));
}

}  // namespace
}  // namespace doppio
