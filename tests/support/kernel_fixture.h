// What kernel tests share: every instruction set, seeded data, and buffers that catch overruns.

#ifndef DOPPIO_TESTS_SUPPORT_KERNEL_FIXTURE_H_
#define DOPPIO_TESTS_SUPPORT_KERNEL_FIXTURE_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "doppio/context/context.h"
#include "doppio/kernels/cpu/instruction_set.h"

namespace doppio {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Memory that ends at a page which faults when touched, and starts out as a pattern of NaNs.
std::shared_ptr<void> AllocateGuarded(size_t bytes);

template <typename T>
class Guarded : public std::span<T> {
 public:
  explicit Guarded(int64_t count) : Guarded(AllocateGuarded(count * sizeof(T)), count) {}

 private:
  Guarded(std::shared_ptr<void> memory, size_t count)
      : std::span<T>(static_cast<T*>(memory.get()), count), memory_(std::move(memory)) {}

  std::shared_ptr<void> memory_;
};

// The same numbers on every platform.
class TestRandom {
 public:
  explicit TestRandom(uint64_t seed = 1) : state_(seed) {}

  int64_t Between(int64_t low, int64_t high);  // Both included.
  bool OneIn(int64_t n) { return Between(1, n) == 1; }
  float Uniform(float low, float high);
  Guarded<float> Floats(int64_t count, float low = -1, float high = 1);

  template <typename T>
  Guarded<T> Integers(int64_t count, int64_t low, int64_t high) {
    Guarded<T> values(count);
    for (T& value : values) value = static_cast<T>(Between(low, high));
    return values;
  }

 private:
  uint64_t Next();

  uint64_t state_;
};

// Whether |got - want| <= tolerance * max(|want|, rms(want)) + 1e-7 everywhere, with NaN and
// infinity in the same places.
testing::AssertionResult AllClose(std::span<const float> got, std::span<const float> want,
                                  float tolerance = 1e-5F);

struct KernelVariant {
  kernels::InstructionSet instruction_set;
  int threads;
};
// Every instruction set of this machine, on one thread and on three.
std::vector<KernelVariant> KernelVariants();
std::string KernelVariantName(const testing::TestParamInfo<KernelVariant>& info);

class KernelTest : public testing::TestWithParam<KernelVariant> {
 protected:
  KernelTest();

  Context& context() { return *context_; }
  TestRandom& random() { return random_; }

 private:
  KernelTable kernels_;
  std::unique_ptr<Context> context_;
  TestRandom random_;
};

}  // namespace doppio

// Declares `Suite`, whose TEST_Ps run for every variant.
#define DOPPIO_KERNEL_SUITE(Suite)                                                      \
  class Suite : public ::doppio::KernelTest {};                                         \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, ::testing::ValuesIn(::doppio::KernelVariants()), \
                           ::doppio::KernelVariantName)

#endif  // DOPPIO_TESTS_SUPPORT_KERNEL_FIXTURE_H_
