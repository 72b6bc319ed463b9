// The layout in which int8 micro-kernels read a filter.

#ifndef DOPPIO_KERNELS_CPU_INT8_FILTER_PACKING_H_
#define DOPPIO_KERNELS_CPU_INT8_FILTER_PACKING_H_

#include <algorithm>
#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/packing.h"

namespace doppio::kernels {

// Each output channel's weights are `segments` runs whose inputs lie side by side in the image. The
// channels of a group are cut into panels, each stored as [segment][step][channel][depth], with
// zeros to fill the last step and the last vector. The channels' int32 sums follow the panels.
struct Int8FilterLayout {
  struct Panel {
    int64_t group;
    int64_t first_channel;  // Among those of all groups.
    int64_t channels;
    int64_t width;   // `channels` in whole vectors.
    int64_t offset;  // In bytes.
  };

  int64_t steps() const { return DivideRoundingUp(segment_length, depth); }  // Of one segment.
  int64_t channel_weights() const { return segments * segment_length; }
  int64_t channel_bytes() const { return segments * steps() * depth; }
  int64_t group_panels() const { return DivideRoundingUp(group_outputs, panel_width); }
  int64_t panels() const { return groups * group_panels(); }
  int64_t sums_offset() const {
    return RoundUp(groups * RoundUp(group_outputs, lanes) * channel_bytes(), sizeof(int32_t));
  }

  Panel panel(int64_t index) const {
    const int64_t group = index / group_panels();
    const int64_t first = index % group_panels() * panel_width;
    const int64_t channels = std::min(panel_width, group_outputs - first);
    return {group, group * group_outputs + first, channels, RoundUp(channels, lanes),
            (group * RoundUp(group_outputs, lanes) + first) * channel_bytes()};
  }

  int64_t groups = 1;
  int64_t group_outputs = 1;
  int64_t segments = 1;
  int64_t segment_length = 1;
  int64_t lanes = 1;
  int64_t panel_width = 1;
  int64_t depth = 1;          // The weights that one lane takes in one step: 1, 2 or 4.
  int64_t weight_offset = 0;  // Taken off each weight: 128 makes it an int8.
};

class Int8FilterPacking final : public Packing {
 public:
  explicit Int8FilterPacking(const Int8FilterLayout& layout) : layout_(layout) {}

  Key key() const override;
  int64_t bytes() const override;
  KernelStatus Pack(Context& context, const void* original, void* packed) const override;
  bool reversible() const override { return true; }
  void Unpack(const void* packed, void* original) const override;

 private:
  Int8FilterLayout layout_;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_INT8_FILTER_PACKING_H_
