// The input of an int8 convolution, arranged so that every tap of every output can be read.

#ifndef DOPPIO_KERNELS_CPU_INT8_STAGED_IMAGE_H_
#define DOPPIO_KERNELS_CPU_INT8_STAGED_IMAGE_H_

#include <array>
#include <cstdint>
#include <span>

#include "doppio/context/thread_pool.h"
#include "doppio/kernels/int8_conv.h"

namespace doppio::kernels {

// The taps [begin, end) of a window, in row-major order.
struct TapRange {
  int64_t begin;
  int64_t end;
};

// With the padding written out, an output is one pointer and a tap is one offset. An image that
// needs no padding and no widening is read where it lies.
class StagedImage {
 public:
  // Elements become `element_bytes` wide. Kernels may read `overread` bytes past the last tap.
  StagedImage(const Int8ConvProblem& problem, int64_t element_bytes, int64_t overread);

  // The size of the copy: 0 if none is needed, and saturated if it is absurd.
  int64_t copy_bytes() const { return copy_bytes_; }

  // Returns the staged image, which is `x` or `copy`.
  const uint8_t* Stage(ThreadPool& threads, const uint8_t* x, uint8_t* copy) const;

  // The distance in bytes from an output's first tap to another, counted in row-major order.
  int64_t TapOffset(int64_t tap) const;

  // The first taps of consecutive outputs, counted over the whole batch. `useful` gets their taps
  // less the rows of the window that hold only bytes of 0, in units of `taps_per_unit`.
  void Locate(const uint8_t* image, int64_t first_output, std::span<const uint8_t*> pixels,
              int64_t taps_per_unit, TapRange* useful) const;

 private:
  struct Axis {
    // The input that a staged position holds, or -1 for padding.
    int64_t SourceOf(int64_t position) const;

    WindowAxis window;
    // Each output has its own taps, side by side. That is smaller where strides or dilations leap.
    bool unrolled = false;
    int64_t size = 0;
    int64_t output_bytes = 0;  // From one output to the next.
    int64_t tap_bytes = 0;
  };

  TapRange UsefulWindowRows(int64_t output_row) const;
  template <typename Element>
  void StageRow(const uint8_t* x, int64_t row, Element* to) const;

  std::array<Axis, 3> axes_;
  int64_t batch_;
  int64_t channels_;
  int64_t element_bytes_;
  uint8_t zero_point_;
  int64_t image_bytes_ = 0;
  int64_t copy_bytes_ = 0;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_INT8_STAGED_IMAGE_H_
