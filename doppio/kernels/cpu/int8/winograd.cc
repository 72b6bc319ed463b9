#include "doppio/kernels/cpu/int8/winograd.h"

#include <algorithm>
#include <vector>

#include "doppio/base/platform.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/even_parts.h"

namespace doppio::kernels {
namespace {

constexpr int kTileOutputs = Int8WinogradRoutines::kOutputs;
constexpr int kTilePoints = Int8WinogradRoutines::kPoints;
constexpr int kAllTaps = Int8WinogradRoutines::kTaps * Int8WinogradRoutines::kTaps;
constexpr int kAllPoints = kTilePoints * kTilePoints;

int64_t TilesAlong(const WindowAxis& axis) { return DivideRoundingUp(axis.output, kTileOutputs); }

int64_t TilesOf(const Int8ConvProblem& problem) {
  return problem.batch * TilesAlong(problem.window.height()) * TilesAlong(problem.window.width());
}

// Each block of tiles transforms the filter anew, so it is as large as the second-level cache
// allows.
int64_t BlocksOf(const Int8ConvProblem& problem, const Int8WinogradRoutines& routines) {
  const int64_t tile_bytes = kAllPoints * (2 * problem.group_inputs + 4 * routines.panel_width);
  const auto cached = static_cast<int64_t>(CpuCacheSizes().level2) / tile_bytes;
  return DivideRoundingUp(TilesOf(problem), std::clamp<int64_t>(cached, 24, 60));
}

// The input channels whose sums are recovered together: an even number.
int64_t ChunkOf(const Int8ConvProblem& problem) {
  const int64_t largest_weight =
      std::max(problem.filter_zero_point, 255 - problem.filter_zero_point);
  const int64_t largest_sum = kAllTaps * largest_weight * Int8WinogradRoutines::kInputOffset;
  const int64_t most_pairs = ((1 << 25) - 1) / largest_sum / 2;
  const int64_t pairs = problem.group_inputs / 2;
  return 2 * DivideRoundingUp(pairs, DivideRoundingUp(pairs, most_pairs));
}

class Int8Winograd final : public Int8ConvKernel {
 public:
  Int8Winograd(Context& context, const Int8ConvProblem& problem)
      : routines_(int8_winograd_routines(context)),
        problem_(problem),
        layout_{.group_outputs = problem.group_outputs,
                .segments = kAllTaps,
                .segment_length = problem.group_inputs,
                .lanes = routines_.lanes,
                .panel_width = routines_.panel_width,
                .depth = 2,
                .weight_offset = 128},
        padding_(problem.group_inputs, static_cast<uint8_t>(problem.input_zero_point)),
        tiles_(TilesOf(problem)),
        chunk_(ChunkOf(problem)),
        blocks_(BlocksOf(problem, routines_)) {
    // Threads that share a block each transform its inputs, which costs less than its filter.
    constexpr int64_t kSmallestShare = 1 << 16;  // At each point.
    const int64_t products =
        SaturatingMultiply(tiles_, problem.group_inputs * problem.group_outputs);
    const int64_t threads =
        std::clamp<int64_t>(products / kSmallestShare, 1, context.threads().size());
    if (blocks_ < threads) slices_ = std::min(layout_.panels(), DivideRoundingUp(threads, blocks_));
    if (blocks_ * slices_ % threads != 0 && slices_ == 1) {
      blocks_ = std::min(RoundUp(blocks_, threads), tiles_);
    }
    block_tiles_ = DivideRoundingUp(tiles_, blocks_);
  }

  std::shared_ptr<const Packing> filter_packing() const override {
    return std::make_shared<Int8FilterPacking>(layout_);
  }

  KernelStatus Run(Context& context, const Int8ConvData& data) const override {
    const auto scratch = CpuContext::Of(context).ScratchForEachThread(
        product_words() + sum_words() + (input_shorts() + weight_shorts()) / 2);
    if (scratch.first == nullptr) return KernelStatus::kOutOfMemory;
    context.NoteKernel("int8 Winograd");
    context.threads().Run(blocks_ * slices_, [&](int64_t task, int thread) {
      Block block = {.data = data, .tiles = EvenPart(tiles_, blocks_, task / slices_)};
      block.products = reinterpret_cast<int32_t*>(scratch.For(thread));
      block.sums = block.products + product_words();
      block.inputs = reinterpret_cast<int16_t*>(block.sums + sum_words());
      block.weights = block.inputs + input_shorts();
      for (int64_t tile = 0; tile < block.tiles.count; ++tile) TransformInput(block, tile);
      const auto [first, count] = EvenPart(layout_.panels(), slices_, task % slices_);
      for (int64_t panel = first; panel < first + count; ++panel) {
        RunPanel(block, layout_.panel(panel));
      }
    });
    return KernelStatus::kOk;
  }

 private:
  struct Block {
    const Int8ConvData& data;
    Stretch tiles;
    int32_t* products;  // [point][tile][channel of a panel]
    int32_t* sums;      // [tile][output][channel of a panel], over the chunks so far.
    int16_t* inputs;    // [point][tile][channel]
    int16_t* weights;   // One row of points.
  };

  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  int64_t tile_shorts() const { return RoundUp(problem_.group_inputs, 2 * routines_.lanes); }
  int64_t tile_words() const { return kTileOutputs * kTileOutputs * layout_.panel_width; }
  int64_t input_stride() const { return OddLines<int16_t>(block_tiles_ * tile_shorts()); }
  int64_t weight_stride() const { return OddLines<int16_t>(chunk_ * layout_.panel_width); }
  int64_t product_stride() const { return OddLines<int32_t>(block_tiles_ * layout_.panel_width); }
  int64_t input_shorts() const { return kAllPoints * input_stride(); }
  int64_t weight_shorts() const { return kTilePoints * weight_stride(); }
  int64_t product_words() const { return kAllPoints * product_stride(); }
  int64_t sum_words() const { return block_tiles_ * tile_words(); }

  Corner CornerOf(int64_t tile) const {
    const int64_t across = TilesAlong(problem_.window.width());
    const int64_t down = TilesAlong(problem_.window.height());
    return {tile / across / down, tile / across % down * kTileOutputs,
            tile % across * kTileOutputs};
  }

  void TransformInput(const Block& block, int64_t tile) const {
    const WindowAxis& down = problem_.window.height();
    const WindowAxis& across = problem_.window.width();
    const Corner corner = CornerOf(block.tiles.first + tile);
    const uint8_t* pixels[kAllPoints];
    for (int i = 0; i < kTilePoints; ++i) {
      const int64_t y = corner.y + i - down.pad_begin;
      for (int j = 0; j < kTilePoints; ++j) {
        const int64_t x = corner.x + j - across.pad_begin;
        const bool inside = y >= 0 && y < down.input && x >= 0 && x < across.input;
        pixels[i * kTilePoints + j] =
            inside ? block.data.x + ((corner.image * down.input + y) * across.input + x) *
                                        problem_.group_inputs
                   : padding_.data();
      }
    }
    routines_.transform_input(pixels, problem_.group_inputs, block.inputs + tile * tile_shorts(),
                              input_stride());
  }

  void RunPanel(const Block& block, const Int8FilterLayout::Panel& panel) const {
    uint32_t terms[Int8PanelTask::kMaxWidth] = {};
    ComputeChannelTerms(layout_, panel,
                        problem_.input_zero_point - Int8WinogradRoutines::kInputOffset,
                        problem_.filter_zero_point, block.data, terms);
    const bool has_one_chunk = chunk_ == problem_.group_inputs;
    for (int64_t done = 0; done < problem_.group_inputs; done += chunk_) {
      MultiplyChunk(block, panel, done);
      for (int64_t tile = 0; tile < block.tiles.count; ++tile) {
        int32_t* const sums = block.sums + (has_one_chunk ? 0 : tile * tile_words());
        routines_.transform_output(block.products + tile * layout_.panel_width, product_stride(),
                                   panel.width,
                                   done == 0 ? reinterpret_cast<const int32_t*>(terms) : sums,
                                   done == 0 ? 0 : layout_.panel_width, sums);
        if (done + chunk_ >= problem_.group_inputs) Finish(block, panel, tile, sums);
      }
    }
  }

  void MultiplyChunk(const Block& block, const Int8FilterLayout::Panel& panel,
                     int64_t first_input) const {
    const int64_t depth = std::min(chunk_, problem_.group_inputs - first_input);
    const auto* weights = static_cast<const uint8_t*>(block.data.packed_filter) + panel.offset;
    const int64_t tap_bytes = problem_.group_inputs * panel.width;
    const Int8WinogradRoutines::FilterChunk chunk = {weights + first_input * panel.width, tap_bytes,
                                                     depth / 2 * panel.width / routines_.lanes,
                                                     problem_.filter_zero_point};
    // Each point fetches its share of the next panel.
    const auto ahead =
        reinterpret_cast<uintptr_t>(weights) + kAllTaps * (tap_bytes + first_input * panel.width);
    for (int point = 0; point < kAllPoints; ++point) {
      if (point % kTilePoints == 0) {
        routines_.transform_filter(chunk, point / kTilePoints, block.weights, weight_stride());
      }
      routines_.multiply({.problem = &problem_,
                          .inputs = block.inputs + point * input_stride() + first_input,
                          .tile_stride = tile_shorts(),
                          .tiles = block.tiles.count,
                          .depth = depth,
                          .weights = block.weights + point % kTilePoints * weight_stride(),
                          .width = panel.width,
                          .products = block.products + point * product_stride(),
                          .prefetch = ahead + point * kAllTaps * depth * panel.width / kAllPoints});
    }
  }

  void Finish(const Block& block, const Int8FilterLayout::Panel& panel, int64_t tile,
              const int32_t* sums) const {
    const int64_t height = problem_.window.height().output;
    const int64_t width = problem_.window.width().output;
    const auto [image, y, x] = CornerOf(block.tiles.first + tile);
    for (int64_t row = 0; row < std::min<int64_t>(kTileOutputs, height - y); ++row) {
      const int64_t at =
          ((image * height + y + row) * width + x) * problem_.group_outputs + panel.first_channel;
      routines_.finish({&problem_, problem_.residual ? block.data.residual + at : nullptr,
                        block.data.y + at, problem_.group_outputs, panel.channels},
                       static_cast<int>(std::min<int64_t>(kTileOutputs, width - x)),
                       sums + row * kTileOutputs * layout_.panel_width);
    }
  }

  const Int8WinogradRoutines& routines_;
  Int8ConvProblem problem_;
  Int8FilterLayout layout_;
  std::vector<uint8_t> padding_;  // A pixel outside the image.
  int64_t tiles_;
  int64_t chunk_;
  int64_t blocks_;
  int64_t slices_ = 1;  // Of the panels.
  int64_t block_tiles_ = 0;
};

}  // namespace

bool Int8WinogradPays(Context& context, const Int8ConvProblem& problem,
                      const Int8Microkernel& direct) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == Int8WinogradRoutines::kTaps && axis.stride == 1 && axis.dilation == 1;
  };
  const Int8WinogradRoutines& routines = int8_winograd_routines(context);
  const int64_t lanes = routines.lanes;
  const Window& window = problem.window;
  if (lanes == 0 || problem.batch == 0 || problem.groups != 1 || problem.group_inputs % 2 != 0 ||
      window.depth() != WindowAxis() || !suits(window.height()) || !suits(window.width())) {
    return false;
  }
  // Times are in products of one vector.
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double tiles = real(TilesOf(problem));
  const double inputs = real(problem.group_inputs);
  const double vectors = real(DivideRoundingUp(problem.group_outputs, lanes));
  const double blocks = real(BlocksOf(problem, routines));
  const double chunks = real(DivideRoundingUp(problem.group_inputs, ChunkOf(problem)));
  constexpr double kFilterTransform = 7;  // For each point, as are the others.
  constexpr double kInputTransform = 10;
  constexpr double kOutputTransform = 10;
  const double each_point =
      (tiles + blocks * kFilterTransform) * inputs / 2 * vectors +
      tiles * kInputTransform * real(DivideRoundingUp(problem.group_inputs, 2 * lanes)) +
      tiles * kOutputTransform * chunks * vectors;
  const double pixels = real(problem.batch * window.output_pixels());
  return kAllPoints * each_point < pixels * kAllTaps * inputs / real(direct.depth) * vectors;
}

std::unique_ptr<Int8ConvKernel> MakeInt8Winograd(Context& context, const Int8ConvProblem& problem) {
  return std::make_unique<Int8Winograd>(context, problem);
}

}  // namespace doppio::kernels
