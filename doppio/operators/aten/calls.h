// The PyTorch functions that the ATen operator stands for. Each checks its own element types.

#ifndef DOPPIO_OPERATORS_ATEN_CALLS_H_
#define DOPPIO_OPERATORS_ATEN_CALLS_H_

#include <memory>
#include <string_view>

#include "doppio/operators/operator.h"

namespace doppio::aten {

std::unique_ptr<Operator> MakeMax(Arguments& args);
std::unique_ptr<Operator> MakeMin(Arguments& args);
std::unique_ptr<Operator> MakeCumsum(Arguments& args);
std::unique_ptr<Operator> MakeUnsqueeze(Arguments& args);

std::unique_ptr<Operator> MakeWhere(Arguments& args);
std::unique_ptr<Operator> MakeNonzero(Arguments& args);
std::unique_ptr<Operator> MakeIndex(Arguments& args);

std::unique_ptr<Operator> MakeLayerNorm(Arguments& args);
std::unique_ptr<Operator> MakeGroupNorm(Arguments& args);
std::unique_ptr<Operator> MakeEmbeddingBag(Arguments& args);
std::unique_ptr<Operator> MakeGridSampler(Arguments& args);

inline absl::Status CheckType(const TensorSpec& input, DTypeSet types, std::string_view name) {
  DOPPIO_REQUIRE(types.contains(input.dtype()), name, " must be ", types, ", but is ", input);
  return absl::OkStatus();
}

}  // namespace doppio::aten

#endif  // DOPPIO_OPERATORS_ATEN_CALLS_H_
