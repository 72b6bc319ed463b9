// A vector times a matrix. Each weight is used once, so the time goes into reading them, and the
// rows that a zero multiplies, half of them after a ReLU, are not read at all.

#include <algorithm>

#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/conv/tune.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/vector_product.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// Rows this long keep the hardware's prefetcher from running on into skipped ones.
constexpr int kWidestRow = 4096;
constexpr int kStreams = 8;

// Adds `x[row] * panel[row]` for the first `kCount` of `rows`, in their order.
template <int kCount>
HWY_INLINE void AddRows(const float* x, const int32_t* rows, const float* panel, int width,
                        float* sums) {
  Vector factors[kCount];
  const float* weights[kCount];
  DOPPIO_UNROLLED for (int i = 0; i < kCount; ++i) {
    factors[i] = Splat(x[rows[i]]);
    weights[i] = panel + int64_t{rows[i]} * width;
  }
  for (int column = 0; column < width; column += kLanes) {
    Vector sum = Whole::Load(sums + column);
    DOPPIO_UNROLLED for (int i = 0; i < kCount; ++i) {
      sum = hn::MulAdd(factors[i], Whole::Load(weights[i] + column), sum);
    }
    Whole::Store(sum, sums + column);
  }
}

class VectorProduct final : public ConvKernel {
 public:
  VectorProduct(Context& context, const ConvShape& shape) {
    const int64_t vectors = DivideRoundingUp(shape.output_channels, kLanes);
    const bool shared =
        shape.input_channels * shape.output_channels >= 2 * ThreadPool::kSmallestSharedWork;
    const int64_t share = DivideRoundingUp(vectors, shared ? context.threads().size() : 1);
    const int64_t widest =
        DivideRoundingUp(share, DivideRoundingUp(share, Tune("VW", kWidestRow) / kLanes));
    packing_ = std::make_shared<PanelPacking>(1, FilterMatrix(shape),
                                              Panels(shape.output_channels, kLanes, widest));
  }

  std::shared_ptr<const Packing> packing() const override { return packing_; }
  int64_t scratch_floats() const override { return packing_->depth() + 1; }

  KernelStatus Run(Context& context, const ConvOperands& operands) const override {
    auto* rows = reinterpret_cast<int32_t*>(operands.scratch);
    const int keeps_zeros = packing_->AllFinite(operands.filter) ? 0 : 1;
    const auto depth = static_cast<int32_t>(packing_->depth());
    int32_t count = 0;
    for (int32_t row = 0; row < depth; ++row) {
      rows[count] = row;
      count += static_cast<int>(operands.x[row] != 0) | keeps_zeros;
    }

    context.threads().Run(packing_->panels().count(), [&](int64_t index, int /*thread*/) {
      const Panels::Panel panel = packing_->panels()[index];
      const float* weights =
          static_cast<const float*>(operands.filter) + packing_->OffsetOf(0, panel);
      HWY_ALIGN float sums[kWidestRow];
      std::fill_n(sums, panel.width, 0.0F);
      int32_t done = 0;
      for (; done + kStreams <= count; done += kStreams) {
        AddRows<kStreams>(operands.x, rows + done, weights, panel.width, sums);
      }
      for (; done < count; ++done) AddRows<1>(operands.x, rows + done, weights, panel.width, sums);
      WriteRows(sums, 0, 1, panel.columns, operands.epilogue.At(panel.begin, panel.begin),
                operands.y + panel.begin, 0);
    });
    return KernelStatus::kOk;
  }

 private:
  std::shared_ptr<const PanelPacking> packing_;
};

const ConvMaker& GetVectorProductMaker() {
  static constexpr ConvMaker kMaker = {[](Context& context, const ConvShape& shape) {
    return std::unique_ptr<ConvKernel>(new VectorProduct(context, shape));
  }};
  return kMaker;
}

}  // namespace

void RegisterVectorProduct(KernelTable& table) {
  table.Add(vector_product, &GetVectorProductMaker);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(VectorProduct)
#endif
