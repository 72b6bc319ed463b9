#include "doppio/kernels/cpu/int8/staged_image.h"

#include <algorithm>

#include "doppio/base/integers.h"

namespace doppio::kernels {
namespace {

// From the first tap of the first output to the last of the last.
int64_t ReachOf(const WindowAxis& axis) {
  return SaturatingAdd(SaturatingMultiply(axis.output - 1, axis.stride),
                       SaturatingAdd(SaturatingMultiply(axis.kernel - 1, axis.dilation), 1));
}

bool ReadsPadding(const WindowAxis& axis) {
  return axis.pad_begin != 0 || ReachOf(axis) > axis.input;
}

}  // namespace

StagedImage::StagedImage(const Int8ConvProblem& problem, int64_t element_bytes, int64_t overread)
    : batch_(problem.batch),
      channels_(problem.groups * problem.group_inputs),
      element_bytes_(element_bytes),
      zero_point_(static_cast<uint8_t>(problem.input_zero_point)) {
  const bool copied =
      element_bytes > 1 || overread > 0 || std::ranges::any_of(problem.window.axes, ReadsPadding);
  image_bytes_ = channels_ * element_bytes;
  for (int index = 2; index >= 0; --index) {
    const WindowAxis& window = problem.window.axes[index];
    const int64_t all_taps = SaturatingMultiply(window.output, window.kernel);
    Axis& axis = axes_[index];
    axis.window = window;
    axis.unrolled = copied && all_taps < ReachOf(window);
    axis.size = copied ? std::min(all_taps, ReachOf(window)) : window.input;
    // A step that is never taken may be any size, so it is bounded to keep offsets in range.
    const int64_t stride = std::min(axis.unrolled ? window.kernel : window.stride, axis.size);
    axis.output_bytes = SaturatingMultiply(image_bytes_, stride);
    axis.tap_bytes = SaturatingMultiply(image_bytes_, axis.unrolled ? 1 : window.dilation);
    image_bytes_ = SaturatingMultiply(image_bytes_, axis.size);
  }
  if (copied) copy_bytes_ = SaturatingAdd(SaturatingMultiply(batch_, image_bytes_), overread);
}

int64_t StagedImage::Axis::SourceOf(int64_t position) const {
  if (unrolled) {
    position =
        position / window.kernel * window.stride + position % window.kernel * window.dilation;
  }
  const int64_t source = position - window.pad_begin;
  return source >= 0 && source < window.input ? source : -1;
}

template <typename Element>
void StagedImage::StageRow(const uint8_t* x, int64_t row, Element* to) const {
  const auto& [depth, height, width] = axes_;
  const int64_t image = row / height.size / depth.size;
  const int64_t d = depth.SourceOf(row / height.size % depth.size);
  const int64_t h = height.SourceOf(row % height.size);
  const int64_t inputs = d < 0 || h < 0 ? 0 : width.window.input;
  const int64_t source_row = (image * depth.window.input + d) * height.window.input + h;
  for (int64_t position = 0, run = 0; position < width.size; position += run) {
    const int64_t w = inputs > 0 ? width.SourceOf(position) : -1;
    if (w < 0) {
      run = inputs > 0 ? 1 : width.size;
      std::fill_n(to + position * channels_, run * channels_, zero_point_);
    } else {
      run = width.unrolled ? 1 : std::min(inputs - w, width.size - position);
      std::copy_n(x + (source_row * inputs + w) * channels_, run * channels_,
                  to + position * channels_);
    }
  }
}

const uint8_t* StagedImage::Stage(ThreadPool& threads, const uint8_t* x, uint8_t* copy) const {
  if (copy_bytes_ == 0) return x;
  const int64_t row_elements = axes_[2].size * channels_;
  const int64_t rows = batch_ * axes_[0].size * axes_[1].size;
  threads.ParallelFor(rows, row_elements, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      if (element_bytes_ == 1) {
        StageRow(x, row, copy + row * row_elements);
      } else {
        StageRow(x, row, reinterpret_cast<uint16_t*>(copy) + row * row_elements);
      }
    }
  });
  return copy;
}

int64_t StagedImage::TapOffset(int64_t tap) const {
  int64_t offset = 0;
  for (int index = 2; index >= 0; --index) {
    const Axis& axis = axes_[index];
    offset = SaturatingAdd(offset, SaturatingMultiply(tap % axis.window.kernel, axis.tap_bytes));
    tap /= axis.window.kernel;
  }
  return offset;
}

TapRange StagedImage::UsefulWindowRows(int64_t output_row) const {
  const WindowAxis& height = axes_[1].window;
  TapRange rows = {0, axes_[0].window.kernel * height.kernel};
  if (zero_point_ != 0 || rows.end != height.kernel) return rows;
  const int64_t top = output_row * height.stride - height.pad_begin;
  while (rows.begin < rows.end && top + rows.begin * height.dilation < 0) ++rows.begin;
  while (rows.begin < rows.end && top + (rows.end - 1) * height.dilation >= height.input)
    --rows.end;
  return rows;
}

void StagedImage::Locate(const uint8_t* image, int64_t first_output,
                         std::span<const uint8_t*> pixels, int64_t taps_per_unit,
                         TapRange* useful) const {
  const auto& [depth, height, width] = axes_;
  const int64_t row_units = width.window.kernel / taps_per_unit;
  int64_t row = first_output / width.window.output;
  int64_t column = first_output % width.window.output;
  for (auto pixel = pixels.begin(); pixel != pixels.end(); ++row, column = 0) {
    const int64_t plane = row / height.window.output;
    const uint8_t* start = image + plane / depth.window.output * image_bytes_ +
                           plane % depth.window.output * depth.output_bytes +
                           row % height.window.output * height.output_bytes;
    const TapRange rows = UsefulWindowRows(row % height.window.output);
    for (; column < width.window.output && pixel != pixels.end(); ++column) {
      *pixel++ = start + column * width.output_bytes;
      *useful++ = {rows.begin * row_units, rows.end * row_units};
    }
  }
}

}  // namespace doppio::kernels
