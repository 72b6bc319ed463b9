// The products of Winograd's convolution. Its transforms do too little arithmetic to hide a cache
// miss, so the products fetch the pixels for them.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PRODUCT_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PRODUCT_H_

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>

#include "doppio/base/integers.h"
#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/conv/tile.h"
#include "doppio/kernels/cpu/conv/winograd_points.h"

namespace doppio::kernels {

// Cache lines that are wanted soon. Those that it has no room for are not fetched.
class WantedLines {
 public:
  enum class Use : uint8_t { kRead, kWrite };

  // The runs stay uninitialized.
  WantedLines() {}  // NOLINT(*-use-equals-default,*-member-init)
  WantedLines(const WantedLines&) = delete;
  WantedLines& operator=(const WantedLines&) = delete;
  ~WantedLines() = default;

  // `channels` floats of each of `pixels` pixels, `stride` apart.
  void Add(Use use, const float* first, int64_t pixels, int64_t stride, int64_t channels) {
    if (stride - channels < kLineFloats) {
      const int64_t floats = (pixels - 1) * stride + channels;
      return Add({first, kLineFloats, DivideRoundingUp(floats, kLineFloats), use});
    }
    for (int64_t i = 0; i < channels; i += kLineFloats) Add({first + i, stride, pixels, use});
  }

  // How many to fetch at a time, to be done after so many times.
  int64_t ShareOf(int64_t times) const {
    return DivideRoundingUp(lines_, std::max<int64_t>(times - (end_ - next_), 1));
  }

  [[gnu::always_inline]] void Fetch(int64_t most) {
    if (next_ == end_) return;
    Run& run = *next_;
    const int64_t count = std::min(most, run.lines);
    if (run.use == Use::kWrite) {
      PrefetchForWriting(run.first, count, run.stride, 1);
    } else {
      for (int64_t i = 0; i < count; ++i) {
        Prefetch(reinterpret_cast<uintptr_t>(run.first + i * run.stride));
      }
    }
    run.lines -= count;
    if (run.lines == 0) {
      ++next_;
    } else {
      run.first += count * run.stride;
    }
  }

 private:
  struct Run {
    const float* first;
    int64_t stride;
    int64_t lines;
    Use use;
  };

  void Add(const Run& run) {
    if (end_ == std::end(runs_)) return;
    *end_++ = run;
    lines_ += run.lines;
  }

  Run runs_[256];
  Run* next_ = runs_;
  Run* end_ = runs_;
  int64_t lines_ = 0;
};

// For each point, a cache line of inputs for one tile after another, and then the next line of
// each. So one pointer serves all the rows of a register tile.
struct TransformedTiles {
  float* At(int64_t input) const {
    return first + input / kLineFloats * line_stride + input % kLineFloats;
  }

  float* first;
  int64_t line_stride;
  int64_t point_stride;
};

// Some transformed tiles times one panel, for every point.
struct WinogradProduct {
  TransformedTiles inputs;
  int tiles;
  ByPointKinds<int> needed;  // So many of the tiles. The products of the others are 0.
  int points_per_side;
  // For each point, the inputs that its matrix has rows for, if any. A segment is the start of a
  // line.
  std::span<const std::span<const Segment>> points;
  const float* matrices;  // One after another.
  int width;
  float* products;  // For each point, `width` floats for each tile.
  int64_t point_stride;
};

struct WinogradProductRoutines {
  void (*multiply)(const WinogradProduct& product, WantedLines& wanted);
};

inline constexpr Routines<WinogradProductRoutines> winograd_product{"winograd_product"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_PRODUCT_H_
