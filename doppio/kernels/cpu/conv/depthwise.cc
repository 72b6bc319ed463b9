// Convolution in groups of one channel or of a few, vectorised across the groups.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/register.h"
#include "doppio/kernels/filter_strides.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/depthwise.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// Neighbouring outputs that are summed together. With five weights and an input they fit the
// smallest register file. The larger one has room for the outputs below them too.
constexpr int kRun = 7;
constexpr bool kPairsRows = kRegisters >= 32;
constexpr int64_t kPointerBytes = sizeof(float*);

// A run of outputs in one or two rows, and line by line the pixels that it reads.
struct DepthwiseRun {
  const float* const* pixels;
  int64_t shift;        // Added to each of them.
  int64_t lines;        // Of one window.
  int64_t lag;          // The lower row's window starts so many lines further on.
  const float* filter;  // For each vector of channels, a vector for each group member and tap.
  int group_size;
  int64_t channels;
  float* y;
  int64_t y_stride;
  int64_t y_row_stride;
  int outputs;
  Epilogue epilogue;
};

constexpr int PixelsPerLine(int taps, int stride) { return (kRun - 1) * stride + taps; }

// Adds one line of pixels to `kRows` rows, each with a line of the filter. Each pixel is loaded
// once, for every output whose window holds it.
template <int kTaps, int kStride, size_t kRows, typename Load>
HWY_INLINE void AddLine(std::array<const float*, kRows> filters, const Load& load,
                        Vector (*sums)[kRun]) {
  Vector weights[kRows][kTaps];
  DOPPIO_UNROLLED for (size_t row = 0; row < kRows; ++row) {
    DOPPIO_UNROLLED for (int tap = 0; tap < kTaps; ++tap) {
      weights[row][tap] = Whole::Load(filters[row] + tap * kLanes);
    }
  }
  constexpr int kPixels = PixelsPerLine(kTaps, kStride);
  DOPPIO_UNROLLED for (int pixel = 0; pixel < kPixels; ++pixel) {
    const Vector value = kPairsRows ? InRegister(load(pixel)) : load(pixel);
    DOPPIO_UNROLLED for (int tap = 0; tap < kTaps; ++tap) {
      const int output = (pixel - tap) / kStride;
      if (output < 0 || output >= kRun || output * kStride + tap != pixel) continue;
      DOPPIO_UNROLLED for (size_t row = 0; row < kRows; ++row) {
        sums[row][output] = hn::MulAdd(value, weights[row][tap], sums[row][output]);
      }
    }
  }
}

// With `kMixes`, each member of a group in turn is spread over the group's lanes.
template <int kTaps, int kStride, bool kMixes, int kRows>
HWY_FLATTEN void SumRun(const DepthwiseRun& given) {
  const DepthwiseRun run = given;  // Stores could alias the original.
  const int members = kMixes ? run.group_size : 1;
  const hn::RebindToSigned<Floats> ints;
  ForEachVector(run.channels, [&](int64_t channel, auto lanes) {
    Vector sums[kRows][kRun];
    DOPPIO_UNROLLED for (int i = 0; i < kRows * kRun; ++i) sums[i / kRun][i % kRun] = Splat(0);
    for (int member = 0; member < members; ++member) {
      const auto leaders = hn::And(hn::Iota(ints, 0), hn::Set(ints, -members));
      const auto sources = hn::IndicesFromVec(kFloats, hn::Add(leaders, hn::Set(ints, member)));
      const float* filter = run.filter + (channel * members + member * kLanes) * run.lines * kTaps;
      int64_t line = 0;
      const auto upper = [&] { return filter + line * kTaps * kLanes; };
      const auto lower = [&] { return filter + (line - run.lag) * kTaps * kLanes; };
      const auto load = [&](int pixel) {
        const float* from = run.pixels[line * PixelsPerLine(kTaps, kStride) + pixel];
        const Vector value = lanes.Load(from + (run.shift + channel));
        return kMixes ? hn::TableLookupLanes(value, sources) : value;
      };
      for (; line < (kRows == 1 ? run.lines : run.lag); ++line) {
        AddLine<kTaps, kStride>(std::array{upper()}, load, sums);
      }
      if constexpr (kRows == 2) {
        for (; line < run.lines; ++line) {
          AddLine<kTaps, kStride>(std::array{upper(), lower()}, load, sums);
        }
        for (; line < run.lines + run.lag; ++line) {
          AddLine<kTaps, kStride>(std::array{lower()}, load, sums + 1);
        }
      }
    }
    const ChannelWriter writer(run.epilogue, channel, lanes, run.y);
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      int64_t offset = row * run.y_row_stride;
      DOPPIO_UNROLLED for (int output = 0; output < kRun; ++output) {
        if (output >= run.outputs) break;
        writer.Write(sums[row][output], offset);
        offset = Opaque(offset + run.y_stride);
      }
    }
  });
}

struct RunLoops {
  template <int kTaps, int kStride, bool kMixes>
  static constexpr RunLoops Of() {
    RunLoops loops = {&SumRun<kTaps, kStride, kMixes, 1>};
    if constexpr (kPairsRows && kTaps > 1) loops.two_rows = &SumRun<kTaps, kStride, kMixes, 2>;
    return loops;
  }

  void (*one_row)(const DepthwiseRun&);
  void (*two_rows)(const DepthwiseRun&) = nullptr;
};

class DepthwiseConv final : public ConvKernel {
 public:
  DepthwiseConv(Context& context, const ConvShape& shape)
      : shape_(shape), zeros_(shape.input_channels), threads_(context.threads().size()) {
    const int64_t taps = shape.window.taps();
    const int64_t members = shape.group_inputs();
    const FilterStrides strides = FilterStrides::Of(shape);
    const MatrixLayout layout = {.rows = {members * taps, taps, strides.tap, strides.input},
                                 .columns = SplitAxis::Plain(shape.input_channels, members * taps)};
    packing_ = std::make_shared<PanelPacking>(1, layout, Panels(shape.input_channels, kLanes, 1));
    ChooseLoops();
  }

  std::shared_ptr<const Packing> packing() const override { return packing_; }
  int64_t scratch_floats() const override { return 0; }

  KernelStatus Run(Context& context, const ConvOperands& operands) const override {
    context.NoteKernel("depthwise");
    const auto scratch = CpuContext::Of(context).ScratchForEachThread(
        2 * lines_ * (pixels_per_line_ + 1) * kPointerBytes / int64_t{sizeof(float)});
    if (scratch.first == nullptr) return KernelStatus::kOutOfMemory;
    const Window& window = shape_.window;
    const int64_t rows = shape_.batch * window.depth().output * window.height().output;
    const int64_t pixels = rows * window.width().output;
    const int64_t vectors = DivideRoundingUp(shape_.input_channels, kLanes);
    // The pointwise convolution before it splits its work the same way, so each thread finds its
    // input in its own cache.
    const bool by_channels = SharesOutChannels(pixels, shape_.input_channels);
    const bool shared = pixels * shape_.input_channels >= ThreadPool::kSmallestSharedWork / 2;
    const int64_t parts = shared ? std::min(by_channels ? vectors : rows, threads_) : 1;
    context.threads().Run(parts, [&](int64_t part, int thread) {
      const Stretch share = by_channels ? EvenPart(vectors, parts, part) : Stretch{0, vectors};
      const int64_t first = share.first * kLanes;
      RunRows(operands, by_channels ? Stretch{0, rows} : EvenPart(rows, parts, part),
              {first, std::min(share.count * kLanes, shape_.input_channels - first)},
              reinterpret_cast<const float**>(scratch.For(thread)));
    });
    return KernelStatus::kOk;
  }

 private:
  void ChooseLoops() {
    const auto& [deep, down, across] = shape_.window.axes;
    const auto use = [&](int kernel, int stride, RunLoops loops) {
      const WindowAxis& axis = shape_.window.width();
      if (axis.kernel != kernel || axis.stride != stride || axis.dilation != 1) return;
      loops_ = loops;
      lines_per_row_ = 1;
      pixels_per_line_ = PixelsPerLine(kernel, stride);
      pixel_step_ = 1;
    };
    if (shape_.group_inputs() == 1) {
      use(3, 1, RunLoops::Of<3, 1, false>());
      use(3, 2, RunLoops::Of<3, 2, false>());
      use(5, 1, RunLoops::Of<5, 1, false>());
      use(5, 2, RunLoops::Of<5, 2, false>());
    } else {
      loops_ = RunLoops::Of<1, 1, true>();
      use(3, 1, RunLoops::Of<3, 1, true>());
      use(3, 2, RunLoops::Of<3, 2, true>());
    }
    const bool rows_overlap = deep.kernel == 1 && down.dilation == 1 && down.stride < down.kernel;
    if (!rows_overlap) loops_.two_rows = nullptr;
    lines_ = deep.kernel * down.kernel * lines_per_row_;
  }

  // Backwards: the end of the input is still in cache, and the start of the output will be.
  void RunRows(const ConvOperands& operands, Stretch rows, Stretch channels,
               const float** table) const {
    for (int64_t end = rows.end(); end > rows.first;) {
      const bool pairs = loops_.two_rows != nullptr && end - 2 >= rows.first &&
                         (end - 1) % shape_.window.height().output > 0;
      end -= pairs ? 2 : 1;
      RunAcross(operands, {end, pairs ? 2 : 1}, channels, table);
    }
  }

  void RunAcross(const ConvOperands& operands, Stretch rows, Stretch channels,
                 const float** table) const {
    const auto& [deep, down, across] = shape_.window.axes;
    const float** const pixels = LocateRows(operands.x + channels.first, rows, table);
    const std::span<const float* const> sources(table, pixels);
    const bool has_all_rows = std::ranges::count(sources, nullptr) == 0;
    const int64_t span = (kRun - 1) * across.stride + (across.kernel - 1) * across.dilation;
    DepthwiseRun run = {.pixels = pixels,
                        .lines = lines_,
                        .lag = down.stride,
                        .filter = static_cast<const float*>(operands.filter) +
                                  channels.first * shape_.group_inputs() * shape_.window.taps(),
                        .group_size = static_cast<int>(shape_.group_inputs()),
                        .channels = channels.count,
                        .y_stride = shape_.output_stride,
                        .y_row_stride = across.output * shape_.output_stride};
    bool all_inside = false;
    for (int64_t first = 0; first < across.output; first += kRun) {
      // Away from the edges, a run's pixels are those of the last one, moved along.
      if (all_inside && first * across.stride - across.pad_begin + span < across.input) {
        run.shift += kRun * across.stride * shape_.input_stride;
      } else {
        run.shift = 0;
        const float** next = pixels;
        for (const float* source : sources) next = LocatePixels(source, first, next);
        all_inside = has_all_rows && first * across.stride >= across.pad_begin;
      }
      const int64_t offset = (rows.first * across.output + first) * run.y_stride + channels.first;
      run.y = operands.y + offset;
      run.outputs = static_cast<int>(std::min<int64_t>(kRun, across.output - first));
      run.epilogue = operands.epilogue.At(offset, channels.first);
      for (int64_t row = 0; threads_ > 1 && row < rows.count && first + kRun < across.output;
           ++row) {
        PrefetchForWriting(run.y + row * run.y_row_stride + kRun * run.y_stride,
                           std::min<int64_t>(kRun, across.output - first - kRun), run.y_stride,
                           channels.count);
      }
      (rows.count == 2 ? loops_.two_rows : loops_.one_row)(run);
    }
  }

  // Appends the rows of the image that `rows` of the output read, with null for those outside it.
  const float** LocateRows(const float* x, Stretch rows, const float** sources) const {
    const auto& [deep, down, across] = shape_.window.axes;
    const int64_t plane = rows.first / down.output;
    const int64_t image = plane / deep.output;
    const int64_t front = plane % deep.output * deep.stride - deep.pad_begin;
    const int64_t top = rows.first % down.output * down.stride - down.pad_begin;
    const int64_t height = down.kernel + (rows.count - 1) * down.stride;
    for (int64_t i = 0, z = front; i < deep.kernel; ++i, z += deep.dilation) {
      for (int64_t j = 0, y = top; j < height; ++j, y += down.dilation) {
        const bool inside = z >= 0 && z < deep.input && y >= 0 && y < down.input;
        *sources++ = inside ? x + ((image * deep.input + z) * down.input + y) * across.input *
                                      shape_.input_stride
                            : nullptr;
      }
    }
    return sources;
  }

  // Appends the pixels that the run from output `first` reads in one row of the image.
  const float** LocatePixels(const float* row, int64_t first, const float** pixels) const {
    const WindowAxis& across = shape_.window.width();
    const int64_t width = row != nullptr ? across.input : 0;
    const int64_t stride = shape_.input_stride;
    const float* zeros = zeros_.data();
    for (int64_t line = 0; line < lines_per_row_; ++line) {
      int64_t x = first * across.stride + line * across.dilation - across.pad_begin;
      for (int i = 0; i < pixels_per_line_; ++i, x += pixel_step_) {
        *pixels++ =
            static_cast<uint64_t>(x) < static_cast<uint64_t>(width) ? row + x * stride : zeros;
      }
    }
    return pixels;
  }

  ConvShape shape_;
  std::vector<float> zeros_;  // A pixel outside the image.
  int64_t threads_;
  std::shared_ptr<const Packing> packing_;
  // Any window can be taken as one-tap lines. The common ones have loops that reuse pixels.
  RunLoops loops_ = RunLoops::Of<1, 1, false>();
  int64_t lines_per_row_ = shape_.window.width().kernel;
  int pixels_per_line_ = kRun;
  int64_t pixel_step_ = shape_.window.width().stride;
  int64_t lines_ = 0;
};

const ConvMaker& GetDepthwiseMaker() {
  static constexpr ConvMaker kMaker = {[](Context& context, const ConvShape& shape) {
    return std::unique_ptr<ConvKernel>(new DepthwiseConv(context, shape));
  }};
  return kMaker;
}

}  // namespace

void RegisterDepthwise(KernelTable& table) { table.Add(depthwise_conv, &GetDepthwiseMaker); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Depthwise)
#endif
