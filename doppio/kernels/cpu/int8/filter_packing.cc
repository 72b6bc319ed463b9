#include "doppio/kernels/cpu/int8/filter_packing.h"

#include <cstring>
#include <numeric>

namespace doppio::kernels {
namespace {

// Calls `move(original_index, packed_index, count)` for the weights of each lane and step. A cache
// line of every channel is finished before the next, so that neither side is read twice.
template <int64_t kDepth, typename Move>
void ForEachStepOfDepth(const Int8FilterLayout& layout, const Int8FilterLayout::Panel& panel,
                        Move move) {
  constexpr int64_t kLine = 64;
  const int64_t length = layout.segment_length;
  const int64_t width = panel.width;
  for (int64_t segment = 0; segment < layout.segments; ++segment) {
    for (int64_t line = 0; line < length; line += kLine) {
      const int64_t end = std::min(line + kLine, length);
      for (int64_t channel = 0; channel < panel.channels; ++channel) {
        const int64_t from = ((panel.first_channel + channel) * layout.segments + segment) * length;
        const int64_t to =
            panel.offset + (segment * DivideRoundingUp(length, kDepth) * width + channel) * kDepth;
        int64_t k = line;
        for (; k + kDepth <= end; k += kDepth) move(from + k, to + k * width, kDepth);
        if (k < end) move(from + k, to + k * width, end - k);
      }
    }
  }
}

template <typename Move>
void ForEachStep(const Int8FilterLayout& layout, const Int8FilterLayout::Panel& panel, Move move) {
  if (layout.depth == 4) return ForEachStepOfDepth<4>(layout, panel, move);
  if (layout.depth == 2) return ForEachStepOfDepth<2>(layout, panel, move);
  ForEachStepOfDepth<1>(layout, panel, move);
}

// Copies up to four weights. Taking off 128 and adding it back both flip the top bit.
inline void CopyWeights(const uint8_t* from, uint8_t* to, int64_t count, uint32_t weight_offset) {
  uint32_t word = 0;
  std::memcpy(&word, from, count);
  word ^= weight_offset * 0x01010101U;
  std::memcpy(to, &word, count);
}

}  // namespace

Packing::Key Int8FilterPacking::key() const {
  return {"int8 panels",
          {layout_.groups, layout_.group_outputs, layout_.segments, layout_.segment_length,
           layout_.lanes, layout_.panel_width, layout_.depth, layout_.weight_offset}};
}

int64_t Int8FilterPacking::bytes() const {
  return layout_.sums_offset() + layout_.groups * layout_.group_outputs * int64_t{sizeof(int32_t)};
}

KernelStatus Int8FilterPacking::Pack(Context& context, const void* original, void* packed) const {
  const auto* weights = static_cast<const uint8_t*>(original);
  auto* panels = static_cast<uint8_t*>(packed);
  auto* sums = reinterpret_cast<uint32_t*>(panels + layout_.sums_offset());
  const auto offset = static_cast<uint32_t>(layout_.weight_offset);
  const int64_t length = layout_.channel_weights();
  const auto pack_panels = [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Int8FilterLayout::Panel panel = layout_.panel(index);
      for (int64_t c = panel.first_channel; c < panel.first_channel + panel.channels; ++c) {
        sums[c] = std::accumulate(weights + c * length, weights + (c + 1) * length, uint32_t{0});
      }
      std::memset(panels + panel.offset, 0, panel.width * layout_.channel_bytes());
      ForEachStep(layout_, panel, [=](int64_t from, int64_t to, int64_t count) {
        CopyWeights(weights + from, panels + to, count, offset);
      });
    }
  };
  context.threads().ParallelFor(layout_.panels(), layout_.panel_width * length, pack_panels);
  return KernelStatus::kOk;
}

void Int8FilterPacking::Unpack(const void* packed, void* original) const {
  const auto* panels = static_cast<const uint8_t*>(packed);
  auto* weights = static_cast<uint8_t*>(original);
  const auto offset = static_cast<uint32_t>(layout_.weight_offset);
  for (int64_t index = 0; index < layout_.panels(); ++index) {
    ForEachStep(layout_, layout_.panel(index), [=](int64_t to, int64_t from, int64_t count) {
      CopyWeights(panels + from, weights + to, count, offset);
    });
  }
}

}  // namespace doppio::kernels
