// The register tiles of int8 convolution.

#include <algorithm>
#include <array>
#include <utility>

#include "doppio/kernels/cpu/int8/conv.h"
#include "doppio/kernels/cpu/int8/dot_product.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/int8/microkernel.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/int8/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace int8 {
namespace {

// A tile's sums take three quarters of the registers.
constexpr int kMaxRows = kLanes == 1 ? 4 : 6;
constexpr int kMaxVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr int kPanelWidth = kMaxVectors * kLanes;
static_assert(kPanelWidth <= Int8PanelTask::kMaxWidth);

// Depthwise convolution takes one tap a step, and each lane has an input of its own.
struct LanewiseProduct {
  using Element = uint8_t;
  static constexpr int kDepth = 1;
  static constexpr int kWeightOffset = 0;
};

// Each step asks for a little of the next panel, which has then arrived when this one is done. It
// is an integer because it runs past the last panel.
struct PanelPrefetch {
  uintptr_t address;
  uintptr_t stride;
};

// The sums of `kRows` pixels from `first` on, into rows of `kPanelWidth`.
template <typename Product, int kRows, int kVectors>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the sums must stay in registers.
void ComputeTile(const Int8PanelTask& task, int64_t first, TapRange segments,
                 PanelPrefetch& prefetch, int32_t* tile) {
  const auto* channel_terms = reinterpret_cast<const int32_t*>(task.channel_terms);
  const uint8_t* pixels[kRows];
  IntVector sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    pixels[r] = task.pixels[first + r] + task.input_offset;
    const IntVector pixel_term = hn::Set(kInts, static_cast<int32_t>(task.pixel_terms[first + r]));
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = hn::Add(pixel_term, hn::LoadU(kInts, channel_terms + v * kLanes));
    }
  }

  constexpr int64_t kVectorBytes = int64_t{kLanes} * Product::kDepth;
  const uint8_t* weights = task.weights + segments.begin * task.segment_weight_bytes;
  const auto offsets = task.segment_offsets.subspan(segments.begin, segments.end - segments.begin);
  if constexpr (std::is_same_v<Product, LanewiseProduct>) {
    const IntVector zero_point = hn::Set(kInts, task.problem->filter_zero_point);
    for (const int64_t offset : offsets) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v, weights += kVectorBytes) {
        const IntVector w = hn::Sub(LoadWidened(weights, kLanes), zero_point);
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const IntVector x = LoadWidened(pixels[r] + offset + v * kLanes, kLanes);
          sums[r][v] = PlainProduct::Accumulate(sums[r][v], x, w);
        }
      }
    }
  } else {
    constexpr int64_t kElementBytes = sizeof(typename Product::Element);
    const int64_t segment_bytes = task.segment_length * kElementBytes;
    const uintptr_t prefetch_stride = prefetch.stride;
    uintptr_t next_panel = prefetch.address;
    for (int64_t offset : offsets) {
      const int64_t end = offset + segment_bytes;
      do {
        __builtin_prefetch(std::bit_cast<const void*>(next_panel), 0, 2);
        next_panel += prefetch_stride;
        IntVector w[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) w[v] = Product::LoadWeights(weights + v * kVectorBytes);
        weights += kVectors * kVectorBytes;
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const IntVector x = Product::LoadInputs(pixels[r] + offset);
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v) sums[r][v] = Product::Accumulate(sums[r][v], x, w[v]);
        }
        offset += Product::kDepth * kElementBytes;
      } while (offset < end);
    }
    prefetch.address = next_panel;
  }

#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      hn::Store(sums[r][v], kInts, tile + r * kPanelWidth + v * kLanes);
    }
  }
}

using TileFunction = void(const Int8PanelTask&, int64_t, TapRange, PanelPrefetch&, int32_t*);

template <typename Product>
TileFunction* TileFor(int64_t rows, int64_t vectors) {
  static constexpr auto kTiles = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array<TileFunction*, sizeof...(kIndex)>{
        &ComputeTile<Product, kIndex / kMaxVectors + 1, kIndex % kMaxVectors + 1>...};
  }
  (std::make_integer_sequence<int, kMaxRows * kMaxVectors>());
  return kTiles[(rows - 1) * kMaxVectors + vectors - 1];
}

// Requantizes a tile into `task.y`, adding the residual if there is one.
HWY_NOINLINE void FinishTile(const Int8PanelTask& task, int64_t first, int64_t rows,
                             const int32_t* tile) {
  const Requantizer requantize(task.problem->output);
  const int64_t channels = task.channels;
  const int64_t stride = task.y_stride;
  uint8_t* const y = task.y + first * stride;
  const auto finish = [&](const auto& adjust) HWY_ATTR {
    for (int64_t r = 0; r < rows; ++r) {
      const auto finish_vector = [&](int64_t i, int64_t count) HWY_ATTR {
        const IntVector result = requantize(hn::Load(kInts, tile + r * kPanelWidth + i));
        StoreNarrowed(adjust(result, r * stride + i, count), y + r * stride + i, count);
      };
      if (channels == kPanelWidth) {
        ForEachChunk(kInts, kPanelWidth, finish_vector);
      } else {
        ForEachChunk(kInts, channels, finish_vector);
      }
    }
  };
  if (task.residual == nullptr) {
    finish([](IntVector result, int64_t /*at*/, int64_t /*count*/) HWY_ATTR { return result; });
    return;
  }
  const Adder add(*task.problem->residual, kRounderBits);
  const uint8_t* const residual = task.residual + first * stride;
  finish([&](IntVector result, int64_t at, int64_t count)
             HWY_ATTR { return add(result, LoadWidened(residual + at, count)); });
}

template <typename Product>
void RunPanel(const Int8PanelTask& task) {
  constexpr int64_t kCacheLine = 64;
  const auto pixels = static_cast<int64_t>(task.pixels.size());
  const int64_t vectors = DivideRoundingUp(task.channels, kLanes);
  // Tiles of nearly equal height, since a short one cannot hide the latency of its sums.
  const int64_t tiles = DivideRoundingUp(pixels, kMaxRows);
  const int64_t short_rows = pixels / tiles;
  const int64_t tall_tiles = pixels % tiles;
  const int64_t step_bytes = vectors * kLanes * Product::kDepth;
  PanelPrefetch prefetch = {
      std::bit_cast<uintptr_t>(task.weights +
                               std::ssize(task.segment_offsets) * task.segment_weight_bytes),
      static_cast<uintptr_t>(std::min(DivideRoundingUp(step_bytes, tiles), kCacheLine))};

  HWY_ALIGN int32_t tile[kMaxRows * kPanelWidth];
  for (int64_t index = 0, first = 0; index < tiles; ++index) {
    const int64_t rows = short_rows + (index < tall_tiles ? 1 : 0);
    TapRange segments = task.useful_segments[first];
    for (int64_t row = first; row < first + rows; ++row) {
      segments = {std::min(segments.begin, task.useful_segments[row].begin),
                  std::max(segments.end, task.useful_segments[row].end)};
      __builtin_prefetch(task.y + row * task.y_stride, 1);
      if (task.residual != nullptr) __builtin_prefetch(task.residual + row * task.y_stride);
    }
    TileFor<Product>(rows, vectors)(task, first, segments, prefetch, tile);
    FinishTile(task, first, rows, tile);
    first += rows;
  }
}

template <typename Element>
void SumInputs(const Int8PanelTask& task, uint32_t factor, uint32_t* pixel_terms) {
  // A widened element's upper byte is zero, so bytes may be summed instead.
  const int64_t segment_bytes = task.segment_length * int64_t{sizeof(Element)};
  for (const uint8_t* pixel : task.pixels) {
    IntVector sums = hn::Zero(kInts);
    for (const int64_t offset : task.segment_offsets) {
      const uint8_t* segment = pixel + task.input_offset + offset;
      ForEachChunk(kBytes, segment_bytes, [&](int64_t i, int64_t count) HWY_ATTR {
#if HWY_TARGET == HWY_SCALAR
        sums = hn::Add(sums, LoadWidened(segment + i, count));
#else
        sums = hn::Add(sums, hn::BitCast(kInts, hn::SumsOf8(LoadBytes(kBytes, segment + i, count))));
#endif
      });
    }
    *pixel_terms++ = factor * static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(kInts, sums)));
  }
}

template <typename Product>
constexpr Int8Microkernel kMicrokernel = {.element_bytes = sizeof(typename Product::Element),
                                          .depth = Product::kDepth,
                                          .weight_offset = Product::kWeightOffset,
                                          .lanes = kLanes,
                                          .panel_width = kPanelWidth,
                                          .run = &RunPanel<Product>,
                                          .sum_inputs = &SumInputs<typename Product::Element>};

const Int8Microkernel& MicrokernelFor(const Int8ConvProblem& problem) {
  constexpr InstructionSet kSet = HWY_TARGET == HWY_AVX3   ? InstructionSet::kAvx512
                                  : HWY_TARGET == HWY_AVX2 ? InstructionSet::kAvx2
                                                           : InstructionSet::kBaseline;
  static const bool has_dot_product = HasByteDotProduct(kSet);
  if (IsDepthwise(problem)) return kMicrokernel<LanewiseProduct>;
  return has_dot_product && problem.use_dot_product_instructions ? kMicrokernel<DotProduct>
                                                                 : kMicrokernel<PlainProduct>;
}

KernelStatus PlanConv(Context& /*context*/, const Int8ConvProblem& problem,
                      std::unique_ptr<Int8ConvKernel>& kernel) {
  kernel = std::make_unique<Int8Convolution>(problem, MicrokernelFor(problem));
  return KernelStatus::kOk;
}

KernelStatus PlanConvTranspose(Context& /*context*/, const Int8ConvProblem& problem,
                               std::unique_ptr<Int8ConvKernel>& kernel) {
  kernel = MakeInt8ConvTranspose(problem, MicrokernelFor(problem));
  return KernelStatus::kOk;
}

}  // namespace
}  // namespace int8

void RegisterInt8Conv(KernelTable& table) {
  table.Add(plan_int8_conv, &int8::PlanConv);
  table.Add(plan_int8_conv_transpose, &int8::PlanConvTranspose);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Int8Conv)
#endif
