// Convolution as a product of output pixels by filter panels.

#include <algorithm>
#include <vector>

#include "doppio/base/platform.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/context/limits.h"
#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/conv/padded_image.h"
#include "doppio/kernels/cpu/conv/pairing.h"
#include "doppio/kernels/cpu/conv/sparse.h"
#include "doppio/kernels/cpu/conv/tile.h"

namespace doppio::kernels {
namespace {

constexpr int64_t kMostBlockRows = 256;

// The runs of the image that make up one window, relative to its first pixel.
std::vector<Segment> WindowSegments(const ConvShape& shape, const PaddedImage& image) {
  std::vector<Segment> segments;
  const Window& window = image.window();
  for (int64_t tap = 0; tap < window.taps(); ++tap) {
    int64_t offset = 0;
    int64_t rest = tap;
    for (int axis = 2; axis >= 0; rest /= window.axes[axis--].kernel) {
      offset += rest % window.axes[axis].kernel * window.axes[axis].dilation * image.stride(axis);
    }
    if (segments.empty() || segments.back().offset + segments.back().length != offset) {
      segments.push_back({offset, 0});
    }
    segments.back().length += shape.group_inputs();
  }
  return segments;
}

// Cuts each segment evenly into pieces of at most `longest`, which are whole `units` where
// possible.
std::vector<Segment> CutSegments(const std::vector<Segment>& segments, int64_t longest,
                                 int64_t unit) {
  std::vector<Segment> pieces;
  for (const auto [offset, length] : segments) {
    const int64_t step = RoundUp(DivideRoundingUp(length, DivideRoundingUp(length, longest)), unit);
    for (int64_t done = 0; done < length; done += step) {
      pieces.push_back({offset + done, std::min(step, length - done)});
    }
  }
  return pieces;
}

// Runs of at least one segment, and of at most `most_depth` elements if more.
using Slices = std::vector<std::span<const Segment>>;
Slices Slice(std::span<const Segment> segments, int64_t most_depth) {
  Slices slices;
  while (!segments.empty()) {
    size_t count = 1;
    for (int64_t depth = segments[0].length; count < segments.size(); ++count) {
      depth += segments[count].length;
      if (depth > most_depth) break;
    }
    slices.push_back(segments.first(count));
    segments = segments.subspan(count);
  }
  return slices;
}

class DirectConv final : public ConvKernel {
 public:
  DirectConv(Context& context, const ConvShape& shape, const MatrixLayout& filter)
      : tiles_(tile_routines(context)),
        sparse_(sparse_routines(context)),
        paired_(paired_routines(context)),
        shape_(shape),
        image_(shape),
        threads_(context.threads().size()),
        rows_(shape.batch * shape.window.output_pixels()) {
    // An image this large will get no scratch to run with.
    if (image_.floats() <= kMaxElements) segments_ = WindowSegments(shape, image_);
    uses_dots_ = !segments_.empty() && segments_.front().length >= 2 * tiles_.lanes &&
                 shape.group_outputs() <= std::min(kMostDotColumns, tiles_.lanes / 2);
    const int64_t outputs = shape.group_outputs();
    const bool for_pairing =
        segments_.size() == 1 && PairingPays(context, filter.rows.size, outputs);
    packing_ = std::make_shared<PanelPacking>(
        shape.groups, filter,
        uses_dots_ ? Panels(outputs, 1, 1) : PanelsFor(context, outputs, for_pairing), for_pairing);
    constexpr int64_t kFewestPairedRows = 4;  // Fewer wait for the weights either way.
    pairs_ = packing_->for_pairing() && rows_ >= kFewestPairedRows;
    if (!uses_dots_ && !segments_.empty()) {
      PlanSkipping();
      SliceDepth();
    }
    SplitWork();
    // Beyond a few times the second-level cache, an output comes from memory.
    const auto far_floats = static_cast<int64_t>(4 * CpuCacheSizes().level2 / sizeof(float));
    claims_output_ = threads_ > 1 || SaturatingMultiply(rows_, shape.output_stride) > far_floats;
  }

  std::shared_ptr<const Packing> packing() const override { return packing_; }
  int64_t scratch_floats() const override { return image_.floats(); }

  KernelStatus Run(Context& context, const ConvOperands& operands) const override {
    context.NoteKernel(uses_dots_ ? "dot products" : "direct");
    const auto scratch = CpuContext::Of(context).ScratchForEachThread(thread_floats());
    if (scratch.first == nullptr) return KernelStatus::kOutOfMemory;
    const float* image = image_.Get(context, operands.x, operands.scratch);
    context.threads().Run(row_blocks_ * column_parts_, [&](int64_t task, int thread) {
      RunBlock(context, operands, image, task % row_blocks_, task / row_blocks_,
               scratch.For(thread));
    });
    return KernelStatus::kOk;
  }

 private:
  // Some rows of one group, on their way through the panels.
  struct Block {
    const ConvOperands& operands;
    int64_t group;
    int64_t first_row;
    SparseRows rows;
    float* partial;
    PairingNotes notes;
  };

  int64_t block_rows() const { return DivideRoundingUp(rows_, row_blocks_); }
  int64_t mapped_stride() const { return shape_.maps_input ? OddLines(shape_.input_channels) : 0; }
  int64_t mapped_floats() const { return block_rows() * mapped_stride(); }
  int64_t balanced_floats() const {
    return pairs_ ? BalancedRows::Floats(block_rows(), packing_->depth()) : 0;
  }
  int64_t partial_floats() const { return block_rows() * kSparseVectors * tiles_.lanes; }
  int64_t mask_floats() const { return 2 * block_rows() * std::ssize(chunks_); }
  int64_t thread_floats() const {
    return RoundUp(mapped_floats() + balanced_floats() + partial_floats() + mask_floats(), 16);
  }
  int64_t panel_count() const { return uses_dots_ ? 1 : packing_->panels().count(); }

  void SliceDepth() {
    const auto cached = static_cast<int64_t>(CpuCacheSizes().level2 / 4 / sizeof(float));
    const int64_t most_depth = cached / packing_->panels().widest();
    segments_ = CutSegments(segments_, most_depth, pairs_ ? kPairingPeriod : 1);
    slices_ = Slice(segments_, pairs_ ? 0 : most_depth);
  }

  void PlanSkipping() {
    const bool worthwhile = BundleAt(0, panel_count()) > 0 &&
                            segments_.front().length >= kLongestChunk / 2 && rows_ >= 16;
    if (!worthwhile) return;
    const size_t chunk_bytes = kLongestChunk * kSparseVectors * tiles_.lanes * sizeof(float);
    const bool fits = 3 * chunk_bytes <= 2 * CpuCacheSizes().level1;
    chunks_ = CutSegments(segments_, fits ? kLongestChunk : kLongestChunk / 2, tiles_.lanes);
  }

  // A block of rows stays in cache while the panels pass by. The sparse product wants more rows,
  // since it loads a panel into the first-level cache for each block.
  void SplitWork() {
    const int64_t row_floats =
        shape_.input_channels * std::min(shape_.window.taps(), 2 * shape_.window.width().stride);
    const auto cached = static_cast<int64_t>(CpuCacheSizes().level2 / 2 / sizeof(float));
    const bool filter_stays = packing_->floats() <= cached / 2;
    const int64_t most_rows =
        filter_stays ? (chunks_.empty() ? 96 : 192)
                     : std::clamp<int64_t>(cached / row_floats, kMostBlockRows / 4, kMostBlockRows);
    row_blocks_ = DivideRoundingUp(rows_, most_rows);
    if (threads_ == 1) return;

    constexpr int64_t kSmallestSharedProducts = 1 << 18;
    if (SaturatingMultiply(rows_, packing_->floats()) < kSmallestSharedProducts) {
      row_blocks_ = DivideRoundingUp(rows_, kMostBlockRows);
      return;
    }
    if (SharesOutChannels(rows_, shape_.output_channels) || rows_ < threads_ * tiles_.tile_rows) {
      column_parts_ = std::min(shape_.groups * panel_count(), threads_);
    }
    const int64_t row_parts = DivideRoundingUp(threads_, column_parts_);
    row_blocks_ = std::min(RoundUp(row_blocks_, row_parts), rows_);
  }

  void LocateWindows(int64_t first_row, int rows, int64_t* offsets) const {
    const Window& window = image_.window();
    const int64_t step = window.width().stride * image_.stride(2);
    int64_t line = first_row / window.width().output;
    int64_t x = first_row % window.width().output;
    for (int row = 0; row < rows; ++line, x = 0) {
      const int64_t plane = line / window.height().output;
      const int64_t start =
          plane / window.depth().output * image_.image_stride() +
          plane % window.depth().output * window.depth().stride * image_.stride(0) +
          line % window.height().output * window.height().stride * image_.stride(1);
      const int64_t end = row + std::min<int64_t>(window.width().output - x, rows - row);
      for (int64_t offset = start + x * step; row < end; offset += step) offsets[row++] = offset;
    }
  }

  void RunBlock(const Context& context, const ConvOperands& operands, const float* image,
                int64_t index, int64_t part, float* scratch) const {
    const auto [first_row, rows] = EvenPart(rows_, row_blocks_, index);
    int64_t row_offsets[kMostBlockRows];
    LocateWindows(first_row, static_cast<int>(rows), row_offsets);
    if (shape_.maps_input) {
      tiles_.map_rows(image, row_offsets, static_cast<int>(rows), shape_.input_channels,
                      operands.input_map, scratch, mapped_stride());
      for (int64_t row = 0; row < rows; ++row) row_offsets[row] = row * mapped_stride();
      image = scratch;
    }
    float* copies = scratch + mapped_floats();
    scratch += mapped_floats() + balanced_floats();
    auto* masks = reinterpret_cast<uint64_t*>(scratch + partial_floats());

    const int64_t panels = panel_count();
    const auto [first, count] = EvenPart(shape_.groups * panels, column_parts_, part);
    for (int64_t group = first / panels; group * panels < first + count; ++group) {
      const Block block = {operands,
                           group,
                           first_row,
                           {image + group * shape_.group_inputs(), row_offsets,
                            static_cast<int>(rows), chunks_, masks},
                           scratch,
                           packing_->NotesOn(operands.filter, group)};
      if (uses_dots_) {
        MultiplyByDots(block);
        continue;
      }
      MultiplyPanels(context, block, std::max<int64_t>(first - group * panels, 0),
                     std::min(first + count - group * panels, panels), copies);
    }
  }

  void MultiplyPanels(const Context& context, const Block& block, int64_t panel, int64_t end,
                      float* copies) const {
    const bool may_pair = pairs_ && block.notes.pairable();
    const int vectors = BundleAt(panel, end) * packing_->panels()[panel].width / tiles_.lanes;
    const bool sparse = IsSparse(block, vectors, may_pair);
    BalancedRows balanced;
    if (may_pair && !sparse) {
      const SparseRows& rows = block.rows;
      balanced = {
          paired_,
          block.notes,
          {rows.a, rows.row_offsets, rows.rows, packing_->depth(), packing_->panels().widest()},
          copies};
    }
    if (sparse) context.NoteKernel("skipping zeros");
    if (balanced.is_paired()) context.NoteKernel("paired products");
    while (panel < end) {
      if (const int bundle = sparse ? BundleAt(panel, end) : 0; bundle > 0) {
        MultiplySparse(block, panel, bundle);
        panel += bundle;
      } else {
        MultiplyDense(block, panel++, balanced);
      }
    }
  }

  // How many panels from `first` on make one sparse product, or 0.
  int BundleAt(int64_t first, int64_t end) const {
    const Panels& panels = packing_->panels();
    const int width = panels[first].width;
    const int vectors = width / tiles_.lanes;
    const int64_t left = end - first;
    auto count = static_cast<int>(std::min<int64_t>(left, kSparseVectors / vectors));
    if (count == 4 && (left == 5 || left == 6)) count = 3;  // Leaves no single one over.
    while (panels[first + count - 1].width != width) --count;
    return sparse_.break_even[count * vectors] > 0 ? count : 0;
  }

  // A few rows are enough to show a dense input.
  bool IsSparse(const Block& block, int vectors, bool may_pair) const {
    if (vectors == 0 || chunks_.empty() || !packing_->AllFinite(block.operands.filter))
      return false;
    const int64_t depth = packing_->depth();
    const double dense_time = may_pair ? PairedTimeRatio(depth, packing_->panels().vectors()) : 1;
    const auto most =
        static_cast<int64_t>(sparse_.break_even[vectors] * dense_time * static_cast<double>(depth));
    const auto is_sparse = [&](int rows) {
      SparseRows scanned = block.rows;
      scanned.rows = rows;
      return sparse_.scan(scanned) <= rows * most;
    };
    return is_sparse(std::min(block.rows.rows, 4)) && is_sparse(block.rows.rows);
  }

  const float* FilterOf(const Block& block, Panels::Panel panel) const {
    return static_cast<const float*>(block.operands.filter) +
           packing_->OffsetOf(block.group, panel);
  }

  template <typename Product>
  void AimAtOutput(const Block& block, int64_t first_column, int columns, Product& product) const {
    const int64_t channel = block.group * shape_.group_outputs() + first_column;
    const int64_t offset = block.first_row * shape_.output_stride + channel;
    product.c = block.operands.y + offset;
    product.c_stride = shape_.output_stride;
    product.columns = columns;
    product.epilogue = block.operands.epilogue.At(offset, channel);
    product.claims_output = claims_output_;
  }

  void MultiplySparse(const Block& block, int64_t index, int bundle) const {
    const Panels::Panel first = packing_->panels()[index];
    const Panels::Panel last = packing_->panels()[index + bundle - 1];
    SparseProduct product = {.b = FilterOf(block, first),
                             .panel_stride = packing_->depth() * first.width,
                             .panels = bundle,
                             .width = first.width,
                             .partial = block.partial,
                             .column_factors = block.notes.column_factors(first)};
    AimAtOutput(block, first.begin, static_cast<int>(last.begin - first.begin) + last.columns,
                product);
    sparse_.multiply(block.rows, product);
  }

  void MultiplyByDots(const Block& block) const {
    PanelProduct product = {.a = block.rows.a,
                            .row_offsets = block.rows.row_offsets,
                            .rows = block.rows.rows,
                            .segments = segments_,
                            .b = FilterOf(block, packing_->panels()[0])};
    AimAtOutput(block, 0, static_cast<int>(shape_.group_outputs()), product);
    tiles_.multiply_by_dots(product);
  }

  void MultiplyDense(const Block& block, int64_t index, const BalancedRows& balanced) const {
    const Panels::Panel panel = packing_->panels()[index];
    PanelProduct product = {.a = block.rows.a,
                            .row_offsets = block.rows.row_offsets,
                            .rows = block.rows.rows,
                            .width = panel.width,
                            .next_b = FilterOf(block, panel),
                            .c = block.partial,
                            .c_stride = panel.width,
                            .columns = panel.width};
    for (const std::span<const Segment>& slice : slices_) {
      product.segments = slice;
      product.b = product.next_b;
      for (const Segment& segment : slice) product.next_b += segment.length * panel.width;
      const bool is_last = &slice == &slices_.back();
      if (is_last) {
        AimAtOutput(block, panel.begin, panel.columns, product);
        product.column_factors = block.notes.column_factors(panel);
      }
      balanced.Multiply(tiles_, block.notes, panel, product);
      product.resume = block.partial;
    }
  }

  const TileRoutines& tiles_;
  const SparseRoutines& sparse_;
  const PairedRoutines& paired_;
  ConvShape shape_;
  PaddedImage image_;
  int64_t threads_;
  int64_t rows_;
  bool uses_dots_ = false;
  bool pairs_ = false;
  bool claims_output_ = false;
  std::shared_ptr<const PanelPacking> packing_;
  std::vector<Segment> segments_;
  Slices slices_;                // Each one's share of a panel stays in cache.
  std::vector<Segment> chunks_;  // Empty where skipping zeros cannot pay.
  int64_t row_blocks_ = 1;
  int64_t column_parts_ = 1;
};

}  // namespace

std::unique_ptr<ConvKernel> MakeDirectConv(Context& context, const ConvShape& shape,
                                           const MatrixLayout& filter) {
  return std::make_unique<DirectConv>(context, shape, filter);
}

}  // namespace doppio::kernels
