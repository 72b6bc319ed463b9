#include "tests/support/kernel_fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <new>

#include "doppio/base/integers.h"
#include "doppio/base/text.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/kernels/cpu/register.h"

namespace doppio {

std::shared_ptr<void> AllocateGuarded(size_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = RoundUp(static_cast<int64_t>(bytes), page);
  void* start =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  char* end = static_cast<char*>(start) + usable;
  mprotect(end, page, PROT_NONE);
  std::memset(start, 0xff, usable);
  return {end - bytes, [=](void* /*data*/) { munmap(start, usable + page); }};
}

uint64_t TestRandom::Next() {
  state_ = state_ * 6364136223846793005U + 1442695040888963407U;
  return state_ >> 24;
}

int64_t TestRandom::Between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>((Next() >> 4) % (high - low + 1));
}

float TestRandom::Uniform(float low, float high) {
  return low + (high - low) * static_cast<float>(Next() >> 16) * 0x1p-24F;
}

Guarded<float> TestRandom::Floats(int64_t count, float low, float high) {
  Guarded<float> values(count);
  for (float& value : values) value = Uniform(low, high);
  return values;
}

testing::AssertionResult AllClose(std::span<const float> got, std::span<const float> want,
                                  float tolerance) {
  if (got.size() != want.size()) {
    return testing::AssertionFailure() << got.size() << " elements, want " << want.size();
  }
  double squares = 0;
  for (const double value : want) squares += std::isfinite(value) ? value * value : 0;
  const double rms = std::sqrt(squares / static_cast<double>(std::max<size_t>(want.size(), 1)));
  for (size_t i = 0; i < want.size(); ++i) {
    const double g = got[i];
    const double w = want[i];
    const bool close = std::isfinite(w)
                           ? std::abs(g - w) <= tolerance * std::max(std::abs(w), rms) + 1e-7
                           : g == w || (std::isnan(g) && std::isnan(w));
    if (!close)
      return testing::AssertionFailure() << "element " << i << " is " << g << ", want " << w;
  }
  return testing::AssertionSuccess();
}

std::vector<KernelVariant> KernelVariants() {
  std::vector<KernelVariant> variants;
  for (const kernels::InstructionSet set : kernels::SupportedInstructionSets()) {
    variants.push_back({set, 1});
    variants.push_back({set, 3});
  }
  return variants;
}

std::string KernelVariantName(const testing::TestParamInfo<KernelVariant>& info) {
  return Cat(info.param.instruction_set, "_threads", info.param.threads);
}

KernelTest::KernelTest() {
  kernels::RegisterCpuKernels(kernels_, GetParam().instruction_set);
  context_ =
      std::make_unique<CpuContext>(kernels_, std::make_shared<CpuAllocator>(), GetParam().threads);
}

}  // namespace doppio
