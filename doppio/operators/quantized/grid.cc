#include "doppio/operators/quantized/grid.h"

#include <algorithm>
#include <cmath>

#include "doppio/operators/quantized/dnnlowp_settings.h"

namespace doppio {
namespace {

absl::Status CheckGrid(float scale, int64_t zero_point) {
  DOPPIO_REQUIRE(std::isnormal(scale) && scale > 0,
                 "an Int8 blob's scale must be positive and finite, not ", scale);
  DOPPIO_REQUIRE(zero_point >= 0 && zero_point <= 255,
                 "an Int8 blob's zero point must be from 0 to 255, not ", zero_point);
  return absl::OkStatus();
}

}  // namespace

bool UsesDnnlowp(const OperatorDefinition& definition) {
  return definition.engine.find("DNNLOWP") != std::string::npos;  // It may be a list.
}

std::optional<Quantization> ReadGrid(Arguments& args, std::string_view scale_name,
                                     std::string_view zero_point_name) {
  const float scale = args.Float(scale_name, 1);
  const int64_t zero_point = args.Int(zero_point_name, 0);
  args.Fail(CheckEngine(args.definition()));
  const absl::Status checked = CheckGrid(scale, zero_point);
  args.Fail(checked);
  if (!checked.ok() || !args.Has(scale_name)) return std::nullopt;
  return Quantization{scale, static_cast<int32_t>(zero_point)};
}

Quantization ReadOutputGrid(Arguments& args) {
  const std::optional<Quantization> grid = ReadGrid(args, "Y_scale", "Y_zero_point");
  if (!UsesDnnlowp(args.definition())) {
    return grid.value_or(Quantization{1, static_cast<int32_t>(args.Int("Y_zero_point", 0))});
  }
  if (!args.Require(grid.has_value(),
                    "argument `Y_scale` is missing: DNNLOWP's choice of a scale for each result is "
                    "not supported, so calibrate the net first")) {
    return {};
  }
  if (args.String("followed_by", "") != "Relu" || grid->zero_point == 255) return *grid;
  // The next operator drops negative values, so all steps go to the others.
  return {grid->scale * static_cast<float>(255 - grid->zero_point) / 255, 0};
}

KeptGrid::KeptGrid(Arguments& args) {
  args.Fail(CheckEngine(args.definition()));
  if (!UsesDnnlowp(args.definition())) stated_ = ReadGrid(args, "Y_scale", "Y_zero_point");
}

absl::Status KeptGrid::Check(const TensorSpec& input) const {
  const Quantization grid = input.quantization().value_or(Quantization{});
  DOPPIO_REQUIRE(!stated_ || *stated_ == grid, "`Y_scale` and `Y_zero_point` must be the input's, ",
                 grid.scale, " and ", grid.zero_point, ", but are ", stated_->scale, " and ",
                 stated_->zero_point);
  return absl::OkStatus();
}

absl::StatusOr<Quantization> GridOf(const TensorSpec& spec) {
  const Quantization grid = spec.quantization().value_or(Quantization{});
  DOPPIO_RETURN_IF_ERROR(CheckGrid(grid.scale, grid.zero_point));
  return grid;
}

absl::StatusOr<Quantization> GridCovering(std::span<const float> values) {
  double lowest = 0;
  double highest = 0;
  for (const float value : values) {
    DOPPIO_REQUIRE(std::isfinite(value), "no scale can be chosen for the value ", value);
    lowest = std::min<double>(lowest, value);
    highest = std::max<double>(highest, value);
  }
  constexpr float kScaleOfZeros = 0.1F;
  constexpr double kSmallestScale = 6.1e-5;
  if (lowest == highest) return Quantization{kScaleOfZeros, 0};
  const auto scale = static_cast<float>(std::max((highest - lowest) / 255, kSmallestScale));
  return Quantization{scale, static_cast<int32_t>(std::nearbyint(-lowest / scale))};
}

absl::StatusOr<kernels::Requantization> RequantizationTo(const Quantization& grid, float unit,
                                                         Rectify rectify) {
  const float multiplier = unit / grid.scale;
  DOPPIO_REQUIRE(std::isfinite(multiplier), "the output's scale, ", grid.scale,
                 ", is too small for steps of ", unit);
  return kernels::Requantization{multiplier, grid.zero_point, LowestByte(grid, rectify)};
}

absl::StatusOr<kernels::Int8Addition> AdditionOf(const Quantization& a, const Quantization& b,
                                                 const Quantization& sum, Rectify rectify) {
  // With multipliers below 2^21 and a shift of at most 22, no partial sum leaves 32 bits.
  constexpr int kMultiplierBits = 21;
  constexpr int kLongestShift = 22;
  constexpr float kLargestRatio = 4096;  // Leaves enough bits to be right to half a step.
  const float a_ratio = a.scale / sum.scale;
  const float b_ratio = b.scale / sum.scale;
  const float larger = std::max(a_ratio, b_ratio);
  DOPPIO_REQUIRE(larger < kLargestRatio, "the output's scale, ", sum.scale,
                 ", is too small for inputs of scales ", a.scale, " and ", b.scale);
  int exponent = 0;
  std::frexp(larger, &exponent);
  const int shift = std::min(kMultiplierBits - exponent, kLongestShift);
  const auto a_multiplier = static_cast<int32_t>(std::lrint(std::ldexp(a_ratio, shift)));
  const auto b_multiplier = static_cast<int32_t>(std::lrint(std::ldexp(b_ratio, shift)));
  const int32_t rounded_zero = (2 * sum.zero_point + 1) << (shift - 1);
  return kernels::Int8Addition{
      .a_multiplier = a_multiplier,
      .b_multiplier = b_multiplier,
      .offset = rounded_zero - a.zero_point * a_multiplier - b.zero_point * b_multiplier,
      .shift = shift,
      .lowest = LowestByte(sum, rectify)};
}

absl::Status QuantizeTensor(Context& context, const Tensor& from, kernels::QuantizeRule rule,
                            Rectify rectify, Tensor& to) {
  DOPPIO_ASSIGN_OR_RETURN(const Quantization grid, GridOf(to));
  const kernels::Quantizing how = {grid.scale, grid.zero_point, LowestByte(grid, rectify), rule};
  return AsStatus(
      kernels::int8_quantize(context, how, from.count(), from.data<float>(), to.data<uint8_t>()));
}

absl::Status DequantizeTensor(Context& context, const Tensor& from, Tensor& to) {
  if (from.dtype() == DType::kInt32) {
    const Quantization grid = from.quantization().value_or(Quantization{});
    std::ranges::transform(from.values<int32_t>(), to.data<float>(), [&](int64_t value) {
      return grid.scale * static_cast<float>(value - grid.zero_point);
    });
    return absl::OkStatus();
  }
  DOPPIO_ASSIGN_OR_RETURN(const Quantization grid, GridOf(from));
  return AsStatus(kernels::int8_dequantize(context, grid.scale, grid.zero_point, from.count(),
                                           from.data<uint8_t>(), to.data<float>()));
}

}  // namespace doppio
