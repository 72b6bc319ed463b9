// Chooses a convolution's algorithm by its estimated time. Nothing is measured, so one shape on one
// machine always gives the same bits.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/conv/sparse.h"
#include "doppio/kernels/cpu/conv/tile.h"
#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

// Times are for one group, in multiply-adds of one vector, of which a core does two in a cycle.
class CostModel {
 public:
  CostModel(const Context& context, const ConvShape& shape)
      : shape_(shape),
        lanes_(tile_routines(context).lanes),
        skips_zeros_(sparse_routines(context).multiply != nullptr) {}

  double Direct() const {
    const double rows = Times(shape_.batch, shape_.window.output_pixels());
    const double depth = Times(shape_.window.taps(), shape_.group_inputs());
    const double tiled = Product(rows, depth, Vectors(shape_.group_outputs()));
    if (skips_zeros_ && shape_.group_inputs() >= lanes_ &&
        Vectors(shape_.group_outputs()) >= kSparseVectors) {
      constexpr double kAfterRelu = 0.72;  // Which most layers this wide follow.
      return kAfterRelu * tiled;
    }
    if (shape_.group_outputs() > kMostDotColumns) return tiled;
    constexpr double kDotSlowdown = 1.5;
    return std::min(tiled,
                    kDotSlowdown * tiled * static_cast<double>(shape_.group_outputs()) / lanes_);
  }

  double GatheringTransposed() const {
    constexpr double kPerOutput = 60;
    return Product(Times(shape_.batch, shape_.window.input_pixels()),
                   static_cast<double>(shape_.group_inputs()),
                   Vectors(shape_.window.taps() * shape_.group_outputs())) +
           kPerOutput * Times(shape_.batch, shape_.window.output_pixels()) *
               Vectors(shape_.group_outputs());
  }

  double Winograd(const FoldedConv& conv, WinogradForm form) const {
    const double tiles = Times(shape_.batch, conv.Tiles(form.outputs));
    const double points = form.points() * form.points();
    const double depth = static_cast<double>(conv.inputs()) * UsedShare(conv.down, form) *
                         UsedShare(conv.across, form);
    const double transformed = Vectors(conv.inputs()) + static_cast<double>(conv.output_phases()) *
                                                            Vectors(shape_.group_outputs());
    const double per_point = 6 + form.points() / 2.0;
    return points *
           (Product(tiles, depth, Vectors(conv.outputs())) + tiles * transformed * per_point);
  }

 private:
  static double Times(int64_t a, int64_t b) {
    return static_cast<double>(a) * static_cast<double>(b);
  }

  // Of the products along one axis: each end point serves only the phases that have its tap.
  static double UsedShare(const FoldedAxis& axis, WinogradForm form) {
    if (axis.input_phases > 1 && axis.output_phases > 1) return 1;
    const double phases = Times(axis.input_phases, axis.output_phases);
    const double unused = std::min(form.taps - static_cast<double>(axis.kernel) / phases, 1.0);
    return 1 - unused / form.points();
  }

  double Vectors(int64_t floats) const {
    return static_cast<double>(DivideRoundingUp(floats, lanes_));
  }

  // In a whole net the weights come from memory, which overlaps with the arithmetic, but not fully.
  double Product(double rows, double depth, double vectors) const {
    constexpr double kTileOverhead = 4;
    const double arithmetic = rows * (depth + kTileOverhead) * vectors;
    const double memory = depth * vectors * lanes_ * sizeof(float) / kWeightBytesPerStep;
    return std::sqrt(arithmetic * arithmetic + memory * memory);
  }

  const ConvShape& shape_;
  int lanes_;
  bool skips_zeros_;
};

// The fastest of the foldings that it is offered, if that beats the plain algorithm.
class WinogradChoice {
 public:
  // Winograd's filters are larger and its sums less exact, so it has to win clearly.
  WinogradChoice(const CostModel& cost, double plain) : cost_(cost), least_(0.85 * plain) {}

  void Offer(const std::optional<FoldedConv>& conv) {
    if (!conv) return;
    for (const WinogradForm& form : kWinogradForms) {
      if (form.taps != conv->taps()) continue;
      const double time = cost_.Winograd(*conv, form);
      if (time >= least_) continue;
      least_ = time;
      conv_ = conv;
      form_ = form;
    }
  }

  std::unique_ptr<ConvKernel> MakeOrNull(Context& context) const {
    return conv_ ? MakeWinogradConv(context, *conv_, form_) : nullptr;
  }

 private:
  const CostModel& cost_;
  double least_;
  std::optional<FoldedConv> conv_;
  WinogradForm form_{};
};

bool IsVectorProduct(const ConvShape& shape) {
  return shape.batch == 1 && shape.groups == 1 && shape.window == Window() &&
         shape.output_channels > kMostDotColumns &&
         shape.input_channels < std::numeric_limits<int32_t>::max();
}

// One such group would leave lanes idle, and several fill a vector exactly.
bool HasNarrowGroups(const ConvShape& shape, int lanes) {
  const int64_t members = shape.group_inputs();
  return shape.groups > 1 && shape.group_outputs() == members &&
         (members == 1 || (members < lanes && lanes % members == 0));
}

// A pointwise window makes the images one long row of pixels.
ConvShape Flattened(ConvShape shape) {
  if (!IsPointwise(shape.window)) return shape;
  const int64_t pixels = shape.batch * shape.window.output_pixels();
  shape.batch = 1;
  shape.window = {{WindowAxis(), WindowAxis(), WindowAxis{.input = pixels, .output = pixels}}};
  return shape;
}

std::unique_ptr<ConvKernel> Choose(Context& context, const ConvShape& shape) {
  if (shape.maps_input) return MakeDirectConv(context, shape, FilterMatrix(shape));
  const int lanes = tile_routines(context).lanes;
  if (HasNarrowGroups(shape, lanes)) {
    return depthwise_conv(context).make(context, shape);
  }
  if (IsVectorProduct(shape)) return vector_product(context).make(context, shape);

  const CostModel cost(context, shape);
  WinogradChoice winograd(cost, cost.Direct());
  constexpr int64_t kMostOutputPhases = 4;
  for (int64_t phases = 1; phases <= kMostOutputPhases; ++phases) {
    winograd.Offer(FoldedConv::Of(shape, phases));
  }
  if (auto kernel = winograd.MakeOrNull(context)) return kernel;
  return MakeDirectConv(context, shape, FilterMatrix(shape));
}

KernelStatus PlanConvTranspose(Context& context, const ConvShape& shape,
                               std::unique_ptr<ConvKernel>& kernel) {
  const CostModel cost(context, shape);
  WinogradChoice winograd(cost, cost.GatheringTransposed());
  winograd.Offer(FoldedConv::OfTransposed(shape));
  kernel = winograd.MakeOrNull(context);
  if (!kernel) kernel = gathering_transposed_conv(context).make(context, shape);
  return KernelStatus::kOk;
}

KernelStatus PlanConv(Context& context, const ConvShape& shape,
                      std::unique_ptr<ConvKernel>& kernel) {
  kernel = Choose(context, Flattened(shape));
  return KernelStatus::kOk;
}

}  // namespace

void RegisterConvPlanKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(plan_conv, &PlanConv);
  table.Add(plan_conv_transpose, &PlanConvTranspose);
}

}  // namespace doppio::kernels
