// A filter after Winograd's transform.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PACKING_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PACKING_H_

#include <algorithm>
#include <list>
#include <span>
#include <vector>

#include "doppio/kernels/cpu/conv/winograd_transforms.h"

namespace doppio::kernels {

// Group after group and panel after panel, a matrix for each point.
//
// On each axis the first point is the first tap alone, and the last point the last tap. Folding
// leaves those taps empty between some phases, and such rows are left out of the matrix.
class WinogradPacking final : public Packing {
 public:
  // The outputs are cut into `parts`, and each of those into panels.
  WinogradPacking(const TileRoutines& routines, const FoldedConv& conv, WinogradForm form,
                  int64_t parts, const WinogradTransforms& transforms);

  struct Panel : Panels::Panel {
    int64_t offset;  // Within its group.
    // For each point, the folded inputs that its matrix has rows for.
    std::span<const std::span<const Segment>> points;
  };

  std::span<const Panel> PanelsOf(int64_t part) const {
    return {panels_.data() + part_starts_[part], panels_.data() + part_starts_[part + 1]};
  }
  int widest() const { return std::ranges::max(panels_, {}, &Panel::width).width; }
  int64_t OffsetOf(int64_t group, const Panel& panel) const {
    return group * group_floats_ + panel.offset;
  }

  Key key() const override;
  int64_t bytes() const override {
    return conv_.shape.groups * group_floats_ * int64_t{sizeof(float)};
  }

  KernelStatus Pack(Context& context, const void* original, void* packed) const override;

 private:
  // Without output phases, all panels share one.
  struct Layout {
    ByPointKinds<std::vector<Segment>> segments;
    std::vector<std::span<const Segment>> points;
    int64_t rows = 0;
  };

  PointKind KindOf(int point) const { return KindOfPoint(point, form_.points()); }
  bool IsUsed(Panels::Panel panel, PointKind row, PointKind column, int64_t input_phase) const;
  std::vector<Segment> UsedInputs(Panels::Panel panel, PointKind row, PointKind column) const;
  void AddLayout(Panels::Panel panel);

  void PackPanel(const TileRoutines& routines, const float* filter, const Panel& panel,
                 float* packed) const;

  // The taps of one folded input, of which `source` is the first in the real filter.
  void GatherTaps(const float* source, int64_t input_phase, Panels::Panel panel, float* taps) const;

  FoldedConv conv_;
  WinogradForm form_;
  WinogradTransforms transforms_;
  std::list<Layout> layouts_;
  std::vector<Panel> panels_;
  std::vector<int64_t> part_starts_;
  int64_t group_floats_ = 0;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PACKING_H_
