// The grid of an Int8 blob: the 256 real numbers that its scale and zero point can stand for.

#ifndef DOPPIO_OPERATORS_QUANTIZED_GRID_H_
#define DOPPIO_OPERATORS_QUANTIZED_GRID_H_

#include <optional>
#include <span>
#include <string_view>

#include "doppio/kernels/int8.h"
#include "doppio/operators/operator.h"

namespace doppio {

// Whether an operator ends in a ReLU.
enum class Rectify : bool { kNo, kYes };

// Caffe2 has two int8 engines: the default one for phones, and DNNLOWP for servers.
bool UsesDnnlowp(const OperatorDefinition& definition);

// The arguments `Y_scale` and `Y_zero_point`. DNNLOWP would choose missing ones anew for each
// result, which is refused: a blob's grid is known before it is computed.
Quantization ReadOutputGrid(Arguments& args);

// The same under other names, if the scale is given.
std::optional<Quantization> ReadGrid(Arguments& args, std::string_view scale_name,
                                     std::string_view zero_point_name);

// The arguments of an operator whose output has its input's grid. The default engine wants them to
// agree with that, and DNNLOWP ignores them.
class KeptGrid {
 public:
  explicit KeptGrid(Arguments& args);

  absl::Status Check(const TensorSpec& input) const;

 private:
  std::optional<Quantization> stated_;
};

// The grid of an Int8 blob of bytes, if it is usable.
absl::StatusOr<Quantization> GridOf(const TensorSpec& spec);

// DNNLOWP's choice: the finest grid that holds 0 and all of `values`.
absl::StatusOr<Quantization> GridCovering(std::span<const float> values);

inline int32_t LowestByte(const Quantization& grid, Rectify rectify) {
  return rectify == Rectify::kYes ? grid.zero_point : 0;
}

// From integers in units of `unit` to `grid`.
absl::StatusOr<kernels::Requantization> RequantizationTo(const Quantization& grid, float unit,
                                                         Rectify rectify);

absl::StatusOr<kernels::Int8Addition> AdditionOf(const Quantization& a, const Quantization& b,
                                                 const Quantization& sum, Rectify rectify);

// Fills `to`, an Int8 blob of as many bytes, from the floats of `from`.
absl::Status QuantizeTensor(Context& context, const Tensor& from, kernels::QuantizeRule rule,
                            Rectify rectify, Tensor& to);

// Fills `to` with the real numbers of the Int8 blob `from`, whose elements are uint8 or int32.
absl::Status DequantizeTensor(Context& context, const Tensor& from, Tensor& to);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_QUANTIZED_GRID_H_
