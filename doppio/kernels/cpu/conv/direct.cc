// Convolution as a product of output pixels by filter panels.

#include <algorithm>
#include <vector>

#include "doppio/base/platform.h"
#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/conv/padded_image.h"
#include "doppio/kernels/cpu/conv/tile.h"
#include "doppio/kernels/cpu/conv/tune.h"

namespace doppio::kernels {
namespace {

constexpr int64_t kMostBlockRows = 256;

class DirectConv final : public ConvKernel {
 public:
  DirectConv(Context& context, const ConvShape& shape, const MatrixLayout& filter)
      : tiles_(tile_routines(context)),
        shape_(shape),
        image_(shape),
        packing_(std::make_shared<PanelPacking>(
            shape.groups, filter,
            Panels(shape.group_outputs(), tiles_.lanes, tiles_.panel_vectors))),
        threads_(context.threads().size()),
        rows_(shape.batch * shape.window.output_pixels()),
        panel_count_(shape.groups * packing_->panels().count()) {
    if (image_.floats() > kMaxScratchFloats) return;  // It will never run.
    SliceDepth();
    SplitWork();
  }

  std::shared_ptr<const Packing> packing() const override { return packing_; }
  int64_t scratch_floats() const override { return image_.floats() + threads_ * partial_floats(); }

  KernelStatus Run(Context& context, const ConvOperands& operands) const override {
    const float* image = image_.Get(context, operands.x, operands.scratch);
    context.threads().Run(row_blocks_ * column_parts_, [&](int64_t task, int thread) {
      float* partial = operands.scratch + image_.floats() + thread * partial_floats();
      RunBlock(operands, image, task % row_blocks_, task / row_blocks_, partial);
    });
    return KernelStatus::kOk;
  }

 private:
  // A stretch of the filter's rows whose share of a panel stays in cache.
  struct Slice {
    size_t first_segment;
    size_t segment_count;
    int64_t depth;
  };

  int64_t partial_floats() const {
    return slices_.size() > 1 ? kMostBlockRows * packing_->panels().widest() : 0;
  }

  void SliceDepth() {
    const auto cached =
        static_cast<int64_t>(Tune("KB", CpuCacheSizes().level2 / 4) / sizeof(float));
    const int64_t slices =
        DivideRoundingUp(packing_->depth() * packing_->panels().widest(), cached);
    const int64_t most_depth = DivideRoundingUp(packing_->depth(), slices);
    const auto add = [&](int64_t offset, int64_t length) {
      if (slices_.empty() || slices_.back().depth == most_depth) {
        slices_.push_back({segments_.size(), 0, 0});
      }
      Slice& slice = slices_.back();
      length = std::min(length, most_depth - slice.depth);
      slice.depth += length;
      if (slice.segment_count > 0 && segments_.back().offset + segments_.back().length == offset) {
        segments_.back().length += length;
      } else {
        segments_.push_back({offset, length});
        ++slice.segment_count;
      }
      return length;
    };

    const Window& window = shape_.window;
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      int64_t offset = 0;
      int64_t rest = tap;
      for (int axis = 2; axis >= 0; rest /= window.axes[axis--].kernel) {
        offset +=
            rest % window.axes[axis].kernel * window.axes[axis].dilation * image_.stride(axis);
      }
      for (int64_t done = 0; done < shape_.group_inputs();) {
        done += add(offset + done, shape_.group_inputs() - done);
      }
    }
  }

  // A block of rows stays in cache while the panels pass by. Threads share out whichever of the two
  // is larger, so that each reads only its part of that.
  void SplitWork() {
    const int64_t row_floats =
        shape_.input_channels * std::min(shape_.window.taps(), 2 * shape_.window.width().stride);
    const auto cached =
        static_cast<int64_t>(Tune("AB", CpuCacheSizes().level2 / 2) / sizeof(float));
    const bool filter_stays = packing_->floats() <= cached / 2;
    const int64_t block_rows =
        filter_stays ? Tune("RS", 24)
                     : std::clamp<int64_t>(cached / row_floats, kMostBlockRows / 4, kMostBlockRows);
    row_blocks_ = DivideRoundingUp(rows_, block_rows);

    constexpr int64_t kSmallestSharedProducts = 1 << 18;
    if (threads_ == 1) return;
    if (SaturatingMultiply(rows_, packing_->floats()) < kSmallestSharedProducts) {
      row_blocks_ = DivideRoundingUp(rows_, kMostBlockRows);
    } else if (rows_ * Tune("CS", 1) < shape_.group_outputs() ||
               rows_ < threads_ * tiles_.tile_rows) {
      column_parts_ = row_blocks_ == 1 ? panel_count_ : std::min(panel_count_, threads_);
    }
    if (column_parts_ < threads_ && rows_ * packing_->floats() >= kSmallestSharedProducts) {
      row_blocks_ =
          std::min(RoundUp(row_blocks_, DivideRoundingUp(threads_, column_parts_)), rows_);
    }
  }

  // Blocks end at whole tiles where they can.
  int64_t FirstRow(int64_t block) const {
    if (block == row_blocks_) return rows_;
    const int64_t row = rows_ / row_blocks_ * block + std::min(block, rows_ % row_blocks_);
    return row;
  }

  void LocateWindows(int64_t first_row, int rows, int64_t* offsets) const {
    const Window& window = shape_.window;
    const int64_t step = window.width().stride * image_.stride(2);
    int64_t line = first_row / window.width().output;
    int64_t x = first_row % window.width().output;
    for (int row = 0; row < rows; ++line, x = 0) {
      const int64_t plane = line / window.height().output;
      const int64_t start =
          plane / window.depth().output * image_.image_stride() +
          plane % window.depth().output * window.depth().stride * image_.stride(0) +
          line % window.height().output * window.height().stride * image_.stride(1);
      for (; x < window.width().output && row < rows; ++x) offsets[row++] = start + x * step;
    }
  }

  void RunBlock(const ConvOperands& operands, const float* image, int64_t block, int64_t part,
                float* partial) const {
    const int64_t first_row = FirstRow(block);
    const int rows = static_cast<int>(FirstRow(block + 1) - first_row);
    int64_t row_offsets[kMostBlockRows];
    LocateWindows(first_row, rows, row_offsets);

    const Panels& panels = packing_->panels();
    const int64_t end = panel_count_ * (part + 1) / column_parts_;
    for (int64_t index = panel_count_ * part / column_parts_; index < end; ++index) {
      const int64_t group = index / panels.count();
      const Panels::Panel panel = panels[index % panels.count()];
      PanelProduct product = {
          .a = image + group * shape_.group_inputs(),
          .row_offsets = row_offsets,
          .rows = rows,
          .b = static_cast<const float*>(operands.filter) + packing_->OffsetOf(group, panel),
          .width = panel.width,
          .c = partial,
          .c_stride = panel.width,
          .columns = panel.width,
      };
      for (const Slice& slice : slices_) {
        product.segments = std::span(segments_).subspan(slice.first_segment, slice.segment_count);
        product.next_b = product.b + slice.depth * panel.width;
        if (&slice == &slices_.back()) {
          const int64_t channel = group * shape_.group_outputs() + panel.begin;
          const int64_t offset = first_row * shape_.output_stride + channel;
          product.c = operands.y + offset;
          product.c_stride = shape_.output_stride;
          product.columns = panel.columns;
          product.epilogue = operands.epilogue.At(offset, channel);
        }
        tiles_.multiply(product);
        product.b = product.next_b;
        product.resume = partial;
      }
    }
  }

  static constexpr int64_t kMaxScratchFloats = int64_t{1} << 48;

  const TileRoutines& tiles_;
  ConvShape shape_;
  PaddedImage image_;
  std::shared_ptr<const PanelPacking> packing_;
  int64_t threads_;
  int64_t rows_;
  int64_t panel_count_;  // Of all groups.
  std::vector<Segment> segments_;
  std::vector<Slice> slices_;
  int64_t row_blocks_ = 1;
  int64_t column_parts_ = 1;
};

}  // namespace

std::unique_ptr<ConvKernel> MakeDirectConv(Context& context, const ConvShape& shape,
                                           const MatrixLayout& filter) {
  return std::make_unique<DirectConv>(context, shape, filter);
}

}  // namespace doppio::kernels
