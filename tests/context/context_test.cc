#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <thread>

#include "doppio/context/backend.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/context/dispatch_stub.h"
#include "doppio/context/weight.h"
#include "doppio/context/worker_limit.h"

namespace doppio {
namespace {

TEST(Shape, RefusesWhatNoTensorCanHave) {
  EXPECT_TRUE(Shape({2, 0, 3}).Validate().ok());
  EXPECT_FALSE(Shape({2, -1}).Validate().ok());
  EXPECT_FALSE(Shape({0, int64_t{1} << 40, int64_t{1} << 40}).Validate().ok());
  EXPECT_FALSE(Shape(std::vector<int64_t>(kMaxRank + 1, 1)).Validate().ok());
  EXPECT_EQ(Shape({2, 3}).Axis(-1).value(), 1);
  EXPECT_FALSE(Shape({2, 3}).Axis(2).ok());
}

TEST(Tensor, CopiesShareAndClonesDoNot) {
  Tensor words = Tensor::Of<std::string>({2}, {"a", "b"}).value();
  const Tensor view = words.Reshaped({2, 1}).value();
  const Tensor clone = words.Clone().value();
  words.data<std::string>()[0] = "changed";
  EXPECT_EQ(view.data<std::string>()[0], "changed");
  EXPECT_EQ(clone.data<std::string>()[0], "a");
  EXPECT_FALSE(words.Reshaped({3}).ok());
}

TEST(Tensor, HoldsTheOwnerOfBorrowedMemory) {
  auto owner = std::make_shared<float>(7);
  const std::weak_ptr<float> watcher = owner;
  float* data = owner.get();
  Tensor tensor = Tensor::Borrow(data, {1}, {}, std::move(owner)).value();
  EXPECT_EQ(tensor.data<float>(), data);
  EXPECT_FALSE(watcher.expired());
  tensor = {};
  EXPECT_TRUE(watcher.expired());
}

TEST(Tensor, ReportsALackOfMemory) {
  EXPECT_EQ(Tensor::Empty(Shape{int64_t{1} << 46}).status().code(),
            absl::StatusCode::kResourceExhausted);
}

TEST(Allocator, MemoryGoesBackToTheOneThatGaveIt) {
  struct Counting : Allocator {
    DataPtr Allocate(size_t bytes, Device device) override {
      ++live;
      return {operator new(bytes), device, [this](void* data) {
                --live;
                operator delete(data);
              }};
    }
    int live = 0;
  };
  BackendRegistry& backends = BackendRegistry::Global();
  const auto original = backends.GetAllocator(Device{}).value();
  const auto counting = std::make_shared<Counting>();
  backends.SetAllocator(DeviceType::kCpu, counting);
  Tensor tensor = Tensor::Empty(Shape{3}).value();
  backends.SetAllocator(DeviceType::kCpu, original);
  EXPECT_EQ(counting->live, 1);
  tensor = {};
  EXPECT_EQ(counting->live, 0);
}

TEST(Device, ReadsWhatItPrints) {
  EXPECT_EQ(ParseDevice("CUDA:1"), (Device{DeviceType::kCuda, 1}));
  EXPECT_EQ(ParseDevice(ToString(Device{})), Device{});
  for (const char* bad : {"gpu", "cuda:", "cuda:-1", "cpu:1", ""})
    EXPECT_FALSE(ParseDevice(bad)) << bad;
}

TEST(Half, RoundTripsAndRoundsTiesToEven) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const float value = Half::FromBits(bits);
    ASSERT_TRUE(std::isnan(value) ? (bits & 0x7fff) > 0x7c00 : Half(value).bits() == bits) << bits;
  }
  EXPECT_EQ(Half(2049.0F), 2048);
  EXPECT_EQ(Half(2051.0F), 2052);
  EXPECT_EQ(Half(0x1.8p-24F), 0x1p-23F);
  EXPECT_TRUE(std::isinf(Half(65520.0F)));
}

TEST(DispatchStub, CallsTheEntryOfItsContext) {
  constexpr DispatchStub<KernelStatus(Context&, int*)> kStub{"test stub"};
  KernelTable table;
  CpuContext context(table, std::make_shared<CpuAllocator>(), 1);
  int value = 0;
  EXPECT_EQ(kStub(context, &value), KernelStatus::kUnsupported);
  table.Add(kStub, [](Context& /*context*/, int* out) {
    *out = 7;
    return KernelStatus::kOk;
  });
  EXPECT_EQ(kStub(context, &value), KernelStatus::kOk);
  EXPECT_EQ(value, 7);
}

TEST(ThreadPool, RunsEachTaskOnceAndKeepsThreadsApart) {
  ThreadPool pool(4);
  for (int job = 0; job < 2000; ++job) {
    if (job % 500 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(3));  // They doze off.
    std::vector<int> runs(job % 23);
    std::atomic<int> busy[4] = {};
    pool.Run(std::ssize(runs), [&](int64_t index, int thread) {
      runs[index] += ++busy[thread];
      --busy[thread];
    });
    ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
  }
}

TEST(ThreadPool, UsesNoMoreWorkersThanTheLimit) {
  ThreadPool pool(4);
  for (const int workers : {3, 0, 1, 0, 2}) {
    const WorkerLimit limit(workers);
    std::vector<int> threads(64, -1);
    pool.Run(std::ssize(threads), [&](int64_t index, int thread) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      threads[index] = thread;
    });
    EXPECT_EQ(std::ranges::min(threads), 0);
    EXPECT_LE(std::ranges::max(threads), workers);
  }
}

TEST(Weight, PacksOnceFreesTheOriginalAndRecoversIt) {
  struct Reversed : Packing {
    Key key() const override { return {"reversed"}; }
    int64_t bytes() const override { return 3; }
    KernelStatus Pack(Context& /*context*/, const void* original, void* packed) const override {
      Unpack(original, packed);
      return KernelStatus::kOk;
    }
    bool reversible() const override { return true; }
    void Unpack(const void* from, void* to) const override {
      std::reverse_copy(static_cast<const char*>(from), static_cast<const char*>(from) + 3,
                        static_cast<char*>(to));
    }
  };
  Tensor tensor = Tensor::Of<uint8_t>({3}, {1, 2, 3}).value();
  const std::weak_ptr<Storage> original = tensor.storage();
  Weight weight(std::exchange(tensor, {}));
  const auto context = CreateContext({}).value();
  const Tensor packed = weight.Packed(*context, std::make_shared<Reversed>()).value();
  EXPECT_EQ(std::memcmp(packed.raw_data(), "\3\2\1", 3), 0);
  EXPECT_EQ(weight.Packed(*context, std::make_shared<Reversed>())->raw_data(), packed.raw_data());
  EXPECT_TRUE(original.expired());
  EXPECT_EQ(std::memcmp(weight.Original()->raw_data(), "\1\2\3", 3), 0);
}

TEST(Weight, AStackFreesItsPartsAndRecoversThem) {
  Tensor tensor = Tensor::Of<uint8_t>({2, 2}, {3, 4, 5, 6}).value();
  const std::weak_ptr<Storage> original = tensor.storage();
  const std::vector parts = {std::make_shared<Weight>(Tensor::Of<uint8_t>({1, 2}, {1, 2}).value()),
                             std::make_shared<Weight>(std::exchange(tensor, {}))};
  const std::shared_ptr<Weight> stack = Weight::Stack(parts).value();
  EXPECT_EQ(stack->spec().shape(), Shape({3, 2}));
  EXPECT_EQ(std::memcmp(stack->Original()->raw_data(), "\1\2\3\4\5\6", 6), 0);
  EXPECT_TRUE(original.expired());
  EXPECT_EQ(Weight::Stack(parts).value(), stack);

  const std::shared_ptr<Weight> other = Weight::Stack(std::vector{parts[1], parts[0]}).value();
  EXPECT_EQ(std::memcmp(other->Original()->raw_data(), "\3\4\5\6\1\2", 6), 0);
  EXPECT_EQ(std::memcmp(parts[0]->Original()->raw_data(), "\1\2", 2), 0);
}

TEST(Weight, IsNotChangedByAnotherThatPacksOverTheirMemory) {
  struct Negated : Packing {
    Key key() const override { return {"negated"}; }
    int64_t bytes() const override { return 2; }
    KernelStatus Pack(Context& /*context*/, const void* original, void* packed) const override {
      Unpack(original, packed);
      return KernelStatus::kOk;
    }
    bool reversible() const override { return true; }
    bool packs_in_place() const override { return true; }
    void Unpack(const void* from, void* to) const override {
      *static_cast<int8_t*>(to) = static_cast<int8_t>(-*static_cast<const int8_t*>(from));
    }
  };
  Tensor roomy({{1}, DType::kInt8}, Tensor::Of<int8_t>({2}, {5, 0})->storage());
  Weight first(roomy);
  Weight second(std::exchange(roomy, {}));
  const auto context = CreateContext({}).value();
  for (Weight* weight : {&first, &second}) {
    EXPECT_EQ(*weight->Packed(*context, std::make_shared<Negated>())->data<uint8_t>(), 256 - 5);
  }
  for (Weight* weight : {&first, &second}) EXPECT_EQ(*weight->Original()->data<int8_t>(), 5);
}

}  // namespace
}  // namespace doppio
