// The random numbers of one operator.

#ifndef DOPPIO_OPERATORS_FILL_RANDOM_SOURCE_H_
#define DOPPIO_OPERATORS_FILL_RANDOM_SOURCE_H_

#include <cstdint>
#include <optional>

#include "doppio/operators/definition.h"

namespace doppio {

// SplitMix64. With the definition's `random_seed`, it gives the same numbers in every process.
class RandomSource {
 public:
  explicit RandomSource(const OperatorDefinition& definition);

  double Fraction();                           // In [0, 1).
  int64_t Between(int64_t low, int64_t high);  // Both included.
  double Normal();

 private:
  uint64_t Next();

  uint64_t state_;
  std::optional<double> spare_normal_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FILL_RANDOM_SOURCE_H_
