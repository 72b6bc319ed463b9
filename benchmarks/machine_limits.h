// What this machine can do at best.

#ifndef BENCHMARKS_MACHINE_LIMITS_H_
#define BENCHMARKS_MACHINE_LIMITS_H_

#include <cstdint>
#include <vector>

namespace doppio::benchmarks {

struct MachineLimits {
  struct Bandwidth {
    int64_t footprint;  // The bytes that are read over and over, by all threads together.
    double bytes_per_second;
  };

  // Takes about a second. Uses the instruction set that the kernels use.
  static MachineLimits Measure(int threads);

  // That of the largest measured footprint that is no larger, so that it is never too low.
  double BytesPerSecond(double footprint) const;

  double flops_per_second = 0;        // Of float32 multiply-adds, which count as two.
  std::vector<Bandwidth> bandwidths;  // Smallest footprint first.
};

}  // namespace doppio::benchmarks

#endif  // BENCHMARKS_MACHINE_LIMITS_H_
