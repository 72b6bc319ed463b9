// A filter after Winograd's transform.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PACKING_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PACKING_H_

#include "doppio/kernels/cpu/conv/winograd_transforms.h"

namespace doppio::kernels {

// Group after group and panel after panel, a matrix for each point.
class WinogradPacking final : public Packing {
 public:
  WinogradPacking(const ConvShape& shape, WinogradForm form, const Panels& panels,
                  const WinogradTransforms& transforms)
      : shape_(shape), form_(form), panels_(panels), transforms_(transforms) {}

  const Panels& panels() const { return panels_; }
  int64_t stride() const { return shape_.window.width().stride; }
  int64_t depth() const { return stride() * stride() * shape_.group_inputs(); }
  int64_t points() const { return int64_t{form_.points()} * form_.points(); }
  int64_t OffsetOf(int64_t group, int64_t column) const {
    return (group * panels_.padded_columns() + column) * depth() * points();
  }

  Key key() const override {
    return {"winograd",
            {shape_.groups, form_.outputs, form_.taps, stride(), shape_.group_inputs(),
             static_cast<int64_t>(shape_.filter_order), panels_.count(), panels_.padded_columns()}};
  }
  int64_t bytes() const override { return OffsetOf(shape_.groups, 0) * int64_t{sizeof(float)}; }

  KernelStatus Pack(Context& context, const void* original, void* packed) const override;

 private:
  void PackPanel(const TileRoutines& routines, const float* filter, Panels::Panel panel,
                 float* packed) const;

  // The taps that meet one pixel of a block.
  void GatherPhase(const float* source, int64_t phase, Panels::Panel panel, float* taps) const;

  ConvShape shape_;
  WinogradForm form_;
  Panels panels_;
  WinogradTransforms transforms_;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PACKING_H_
