// Runs a random case on the CPU and on a GPU, real or emulated, and compares all its arrays.

#ifndef DOPPIO_TESTS_CUDA_KERNELS_COMPARISON_H_
#define DOPPIO_TESTS_CUDA_KERNELS_COMPARISON_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

#include "doppio/context/dispatch_stub.h"
#include "doppio/context/dtype.h"
#include "doppio/kernels/axis_view.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {

// One case on one device. Arrays start out alike on each, at varying alignments, between guards.
class Trial : public TestRandom {
 public:
  Trial(Context& context, Allocator& allocator, uint64_t seed)
      : TestRandom(seed), context_(context), allocator_(allocator) {}

  Context& context() { return context_; }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }
  // Mostly from 1 to `most`, with small sizes likelier, and now and then 0.
  int64_t Size(int64_t most);
  kernels::AxisView View(int64_t most_elements);

  template <typename T>
  T* Array(const std::vector<T>& values) {
    return static_cast<T*>(Add(kDTypeOf<T>, values.data(), std::ssize(values)));
  }
  // Uniform in [low, high], and whole if the type is.
  void* Numbers(DType dtype, int64_t count, float low = -4, float high = 4);
  float* Floats(int64_t count, float low = -1, float high = 1) {
    return static_cast<float*>(Numbers(DType::kFloat, count, low, high));
  }
  float* FloatsOrNull(int64_t count) { return OneIn(3) ? nullptr : Floats(count); }
  // With NaNs and infinities among them.
  float* WildFloats(int64_t count);
  void* Output(DType dtype, int64_t count) { return Add(dtype, nullptr, count); }
  float* Output(int64_t count) { return static_cast<float*>(Output(DType::kFloat, count)); }
  float* OutputOr(float* input, int64_t count) { return OneIn(3) ? input : Output(count); }

  // Where the context can record, this also does `work` again from a recording.
  void Run(const std::function<KernelStatus()>& work);
  template <typename... Parameters, typename... Arguments>
  void Run(const DispatchStub<KernelStatus(Context&, Parameters...)>& stub,
           const Arguments&... arguments) {
    Run([&] { return stub(context_, arguments...); });
  }

  KernelStatus status() const { return status_; }
  testing::AssertionResult Matches(const Trial& expected, float tolerance) const;

 private:
  struct Buffer {
    DType dtype;
    int64_t count;
    size_t start;                  // Of the elements.
    std::vector<std::byte> bytes;  // As at first, and after `Run` as at last.
    DataPtr memory;
  };

  void* Add(DType dtype, const void* values, int64_t count);
  KernelStatus Finish(KernelStatus launched);

  Context& context_;
  Allocator& allocator_;
  std::vector<Buffer> buffers_;
  KernelStatus status_ = KernelStatus::kDeviceFailure;
};

enum class TestedGpu : uint8_t { kEmulated, kReal };

class CudaKernel : public testing::TestWithParam<TestedGpu> {
 protected:
  void SetUp() override { UsePrecision(Precision::kFp32); }
  void UsePrecision(Precision precision);

  // Gives the number of cases that both devices refused, which is less than half.
  int Compare(int cases, const std::function<void(Trial&)>& body, float tolerance = 1e-5F);

 private:
  KernelTable emulated_kernels_;
  std::shared_ptr<Allocator> allocator_;
  std::unique_ptr<Context> context_;
};

}  // namespace doppio

#endif  // DOPPIO_TESTS_CUDA_KERNELS_COMPARISON_H_
