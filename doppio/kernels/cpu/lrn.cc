#include "doppio/kernels/lrn.h"

#include <algorithm>
#include <cmath>

#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/even_parts.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/lrn.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// The squares of a tile stay in the first-level cache.
constexpr int64_t kTileFloats = 4096;

// Normalizes tiles. A tile's squares are first copied between zeros, so that no window needs a
// test for the edge and the output can overwrite the input.
class LrnTiles {
 public:
  LrnTiles(const AxisView& view, const LrnOptions& options, const float* x, float* y, float* base)
      : view_(view),
        options_(options),
        before_(std::min((options.size - 1) / 2, view.size - 1)),
        window_(before_ + 1 + std::min(options.size / 2, view.size - 1)),
        padded_(view.size + window_ - 1),
        pixels_(channels_last() ? std::max<int64_t>(kTileFloats / padded_, 1)
                                : RoundUp(std::max<int64_t>(kTileFloats / padded_, 1), kLanes)),
        x_(x),
        y_(y),
        base_(base) {}

  int64_t count() const {
    return channels_last() ? DivideRoundingUp(view_.outer, pixels_)
                           : view_.outer * DivideRoundingUp(view_.inner, pixels_);
  }
  int64_t scratch_floats() const { return RoundUp(pixels_ * padded_ + kLanes, kLanes); }

  // `squares` has `scratch_floats()` elements. It starts as zeros, and the padding stays so.
  void Normalize(int64_t tile, float* squares) const {
    if (channels_last()) {
      const int64_t rows = std::min(pixels_, view_.outer - tile * pixels_);
      NormalizeRuns({tile * pixels_ * view_.size, rows, view_.size, view_.size, padded_, 1},
                    squares);
    } else {
      const int64_t tiles = DivideRoundingUp(view_.inner, pixels_);
      const int64_t first = tile % tiles * pixels_;
      NormalizeRuns({view_.LineStart(tile / tiles * view_.inner + first), view_.size,
                     std::min(pixels_, view_.inner - first), view_.inner, pixels_, pixels_},
                    squares);
    }
  }

 private:
  // A tile as runs of adjacent elements: the channels of a pixel, or the pixels of a channel.
  struct Runs {
    int64_t start;
    int64_t count;
    int64_t length;
    int64_t stride;
    int64_t square_stride;  // From run to run among the squares,
    int64_t channel_step;   // and from channel to channel.
  };

  bool channels_last() const { return view_.inner == 1; }

  void NormalizeRuns(const Runs& runs, float* squares) const {
    for (int64_t run = 0; run < runs.count; ++run) {
      const float* from = x_ + runs.start + run * runs.stride;
      float* to = squares + run * runs.square_stride + before_ * runs.channel_step;
      ForEachVector(runs.length, [&](int64_t i, auto lanes) {
        const Vector value = lanes.Load(from + i);
        lanes.Store(hn::Mul(value, value), to + i);
      });
    }
    if (options_.beta == 0.75F) {
      Divide(runs, squares, [](Vector x, Vector base) HWY_ATTR {
        const Vector quarter = InverseRoot(hn::Sqrt(base));
        return hn::Mul(hn::Mul(x, quarter), hn::Mul(quarter, quarter));
      });
    } else if (options_.beta == 0.5F) {
      Divide(runs, squares,
             [](Vector x, Vector base) HWY_ATTR { return hn::Div(x, hn::Sqrt(base)); });
    } else if (options_.alpha >= 0 && options_.bias > 0 && options_.beta != 0) {
      const float beta = options_.beta;
      Divide(runs, squares, [beta](Vector x, Vector base) HWY_ATTR {
        return hn::Div(x, Exp(hn::Mul(Log(base), Splat(beta))));
      });
    } else {
      Divide(runs, squares,
             [this](Vector x, Vector base) HWY_ATTR { return hn::Div(x, AnyPower(base)); });
    }
  }

  // Unlike the way through the logarithm, it holds for a negative base and for a power of 0.
  Vector AnyPower(Vector base) const {
    HWY_ALIGN float lanes[kLanes];
    hn::Store(base, kFloats, lanes);
    for (float& lane : lanes) lane = std::pow(lane, options_.beta);
    return hn::Load(kFloats, lanes);
  }

  template <typename ByPower>
  void Divide(Runs runs, const float* squares, const ByPower& by_power) const {
    const Vector alpha = Splat(options_.alpha / static_cast<float>(options_.size));
    const Vector bias = Splat(options_.bias);
    const int64_t window = window_;
    const size_t tile_bytes = pixels_ * (channels_last() ? view_.size : 1) * sizeof(float);
    for (int64_t run = 0; run < runs.count; ++run, squares += runs.square_stride) {
      const int64_t at = runs.start + run * runs.stride;
      const float* x = x_ + at;
      float* y = y_ + at;
      float* bases = base_ != nullptr ? base_ + at : nullptr;
      // The next tile's squares would otherwise wait for memory, with nothing else to do.
      const uintptr_t ahead = reinterpret_cast<uintptr_t>(x) + tile_bytes;
      ForEachVector(runs.length, [&](int64_t i, auto lanes) {
        Prefetch(ahead + i * sizeof(float));
        Vector sum = Whole::Load(squares + i);
        for (int64_t c = 1; c < window; ++c) {
          sum = hn::Add(sum, Whole::Load(squares + i + c * runs.channel_step));
        }
        const Vector base = hn::MulAdd(sum, alpha, bias);
        if (bases != nullptr) lanes.Store(base, bases + i);
        lanes.Store(by_power(lanes.Load(x + i), base), y + i);
      });
    }
  }

  AxisView view_;
  LrnOptions options_;
  int64_t before_;  // Channels of a window that come before its own.
  int64_t window_;
  int64_t padded_;  // Channels, with the zeros on both sides.
  int64_t pixels_;  // Of a tile.
  const float* x_;
  float* y_;
  float* base_;
};

KernelStatus Lrn(Context& context, const AxisView& view, const LrnOptions& options, const float* x,
                 float* y, float* base) {
  if (view.count() == 0) return KernelStatus::kOk;
  const LrnTiles tiles(view, options, x, y, base);
  const int64_t floats = tiles.scratch_floats();
  const int64_t parts =
      std::clamp<int64_t>(4 * view.count() / ThreadPool::kSmallestSharedWork, 1,
                          std::min(tiles.count(), int64_t{4} * context.threads().size()));
  auto* scratch = context.Scratch<float>(floats * context.threads().size());
  if (scratch == nullptr) return KernelStatus::kOutOfMemory;
  context.threads().Run(parts, [&](int64_t part, int thread) {
    float* squares = scratch + thread * floats;
    std::fill_n(squares, floats, 0.0F);
    const Stretch own = EvenPart(tiles.count(), parts, part);
    for (int64_t tile = own.first; tile < own.end(); ++tile) tiles.Normalize(tile, squares);
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterLrn(KernelTable& table) { table.Add(lrn, &Lrn); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Lrn)
#endif
