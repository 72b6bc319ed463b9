#include "tests/cuda_kernels/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "doppio/context/backend.h"
#include "doppio/graph/builtins.h"
#include "doppio/kernels/cuda/register.h"
#include "tests/cuda_kernels/emulation/emulated_gpu.h"

namespace doppio {
namespace {

constexpr int64_t kGuardBytes = 64;
constexpr std::byte kStale{0xff};

class GuardedAllocator final : public Allocator {
 public:
  DataPtr Allocate(size_t bytes, Device device) override {
    const auto memory = AllocateGuarded(RoundUp(static_cast<int64_t>(bytes), kGuardBytes));
    return DataPtr::Borrow(memory.get(), device, memory);
  }
};

std::vector<float> AsFloats(DType dtype, const std::byte* data, int64_t count) {
  return Visit<kRealTypes>(dtype, [&]<typename T>() {
    const auto* const values = reinterpret_cast<const T*>(data);
    return std::vector<float>(values, values + count);
  });
}

}  // namespace

int64_t Trial::Size(int64_t most) {
  if (OneIn(25)) return 0;
  if (most >= 4 && OneIn(4)) return 4 * Between(1, most / 4);
  return Between(1, OneIn(2) ? most : std::min<int64_t>(most, 5));
}

kernels::AxisView Trial::View(int64_t most_elements) {
  const int64_t outer = Size(5);
  const int64_t inner = OneIn(2) ? 1 : Size(70);
  return {outer, Size(std::max<int64_t>(most_elements / std::max<int64_t>(outer * inner, 1), 1)),
          inner};
}

void* Trial::Numbers(DType dtype, int64_t count, float low, float high) {
  std::vector<std::byte> bytes(count * ElementBytes(dtype));
  Visit<kPlainTypes>(dtype, [&]<typename T>() {
    auto* const values = reinterpret_cast<T*>(bytes.data());
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_same_v<T, bool>) {
        values[i] = OneIn(2);
      } else if constexpr (std::is_integral_v<T>) {
        values[i] = static_cast<T>(Between(std::lround(low), std::lround(high)));
      } else {
        values[i] = T(Uniform(low, high));
      }
    }
  });
  return Add(dtype, bytes.data(), count);
}

float* Trial::WildFloats(int64_t count) {
  std::vector<float> values(count);
  for (float& value : values) {
    value =
        OneIn(20) ? OneOf({NAN, INFINITY, -INFINITY}) : static_cast<float>(Between(-40, 40)) / 8;
  }
  return Array(values);
}

// An array either is aligned, with guard bytes after it, or ends where its memory does.
void* Trial::Add(DType dtype, const void* values, int64_t count) {
  const auto bytes = static_cast<int64_t>(count * ElementBytes(dtype));
  const int64_t total = RoundUp(bytes, kGuardBytes) + 2 * kGuardBytes;
  Buffer& buffer = buffers_.emplace_back(
      Buffer{dtype, count, static_cast<size_t>(OneIn(3) ? total - bytes : kGuardBytes),
             std::vector<std::byte>(total, kStale), allocator_.Allocate(total, context_.device())});
  if (values != nullptr && bytes > 0) std::memcpy(&buffer.bytes[buffer.start], values, bytes);
  EXPECT_EQ(context_.Upload(buffer.bytes.data(), buffer.memory.get(), total), KernelStatus::kOk);
  return static_cast<std::byte*>(buffer.memory.get()) + buffer.start;
}

KernelStatus Trial::Finish(KernelStatus launched) {
  const KernelStatus finished = context_.Synchronize();
  return launched != KernelStatus::kOk ? launched : finished;
}

void Trial::Run(const std::function<KernelStatus()>& work) {
  status_ = Finish(work());
  if (status_ != KernelStatus::kOk) return;
  if (context_.BeginRecording()) {
    const KernelStatus recorded = work();
    const std::unique_ptr<Recording> recording = context_.EndRecording();
    ASSERT_TRUE(recorded == KernelStatus::kOk && recording != nullptr) << "It cannot be recorded";
    for (const Buffer& buffer : buffers_) {
      ASSERT_EQ(context_.Upload(buffer.bytes.data(), buffer.memory.get(), buffer.bytes.size()),
                KernelStatus::kOk);
    }
    status_ = Finish(recording->Replay());
  }
  for (Buffer& buffer : buffers_) {
    ASSERT_EQ(context_.Download(buffer.memory.get(), buffer.bytes.data(), buffer.bytes.size()),
              KernelStatus::kOk);
  }
}

testing::AssertionResult Trial::Matches(const Trial& expected, float tolerance) const {
  if (status_ != expected.status_) {
    return testing::AssertionFailure() << "status " << static_cast<int>(status_) << ", want "
                                       << static_cast<int>(expected.status_);
  }
  for (size_t i = 0; i < buffers_.size() && status_ == KernelStatus::kOk; ++i) {
    Buffer got = {buffers_[i].dtype, buffers_[i].count, buffers_[i].start, buffers_[i].bytes};
    const std::vector<std::byte>& want = expected.buffers_[i].bytes;
    if (kRealTypes.contains(got.dtype)) {
      std::byte* const elements = got.bytes.data() + got.start;
      auto close = AllClose(AsFloats(got.dtype, elements, got.count),
                            AsFloats(got.dtype, want.data() + got.start, got.count), tolerance);
      if (!close) return close << ", in array " << i;
      std::copy_n(want.data() + got.start, got.count * ElementBytes(got.dtype), elements);
    }
    if (got.bytes != want) return testing::AssertionFailure() << "array " << i << " or its guard";
  }
  return testing::AssertionSuccess();
}

void CudaKernel::UsePrecision(Precision precision) {
  BuiltinOperators();  // Which also registers the CPU's kernels.
  if (GetParam() == TestedGpu::kEmulated) {
    kernels::RegisterCudaKernels(emulated_kernels_);
    allocator_ = std::make_shared<GuardedAllocator>();
    context_ = std::make_unique<EmulatedGpu>(emulated_kernels_, allocator_);
    return;
  }
  auto context = CreateContext({DeviceType::kCuda}, {.threads = 1, .precision = precision});
  if (!context.ok()) GTEST_SKIP() << context.status().message();
  context_ = *std::move(context);
  allocator_ = *BackendRegistry::Global().GetAllocator(context_->device());
}

int CudaKernel::Compare(int cases, const std::function<void(Trial&)>& body, float tolerance) {
  const std::unique_ptr<Context> cpu = *CreateContext(Device(), {.threads = 1});
  const auto cpu_allocator = *BackendRegistry::Global().GetAllocator(Device());
  const Context::Scope scope(*context_);
  int refused = 0;
  for (int index = 0; index < cases && !HasFailure(); ++index) {
    SCOPED_TRACE(testing::Message() << "case " << index);
    const uint64_t seed = (index + 1) * 0x9e3779b97f4a7c15U;
    Trial expected(*cpu, *cpu_allocator, seed);
    Trial tested(*context_, *allocator_, seed);
    body(expected);
    body(tested);
    EXPECT_TRUE(tested.Matches(expected, tolerance)) << " " << context_->TakeFailure().text;
    refused += expected.status() != KernelStatus::kOk ? 1 : 0;
  }
  EXPECT_EQ(context_->Synchronize(), KernelStatus::kOk);
  EXPECT_LT(refused, cases / 2);
  return refused;
}

INSTANTIATE_TEST_SUITE_P(Emulated, CudaKernel, testing::Values(TestedGpu::kEmulated));
INSTANTIATE_TEST_SUITE_P(Gpu, CudaKernel, testing::Values(TestedGpu::kReal));

}  // namespace doppio
