// The factors by which an image is resized.

#ifndef DOPPIO_OPERATORS_IMAGE_SCALES_H_
#define DOPPIO_OPERATORS_IMAGE_SCALES_H_

#include <array>
#include <cstdint>

#include "doppio/operators/operator.h"

namespace doppio {

// `size * scale` rounded down, in single precision as Caffe2 has it.
inline absl::StatusOr<int64_t> ScaledSize(int64_t size, float scale) {
  DOPPIO_REQUIRE(scale > 0, "a scale must be positive, but is ", scale);
  const float scaled = static_cast<float>(size) * scale;
  DOPPIO_REQUIRE(scaled <= static_cast<float>(kMaxElements), "cannot scale a size of ", size,
                 " by ", scale);
  return static_cast<int64_t>(scaled);
}

// The scales of the height and the width: the second input if there is one, else arguments.
class ImageScales {
 public:
  explicit ImageScales(Arguments& args)
      : scales_{args.Float("height_scale", 1), args.Float("width_scale", 1)} {}

  absl::StatusOr<std::array<float, 2>> Read(InputSpecs in) const {
    if (!in.has(1)) return scales_;
    DOPPIO_REQUIRE(in[1].shape() == Shape{2}, "scales must have shape [2], not ", in[1].shape());
    const auto* scales = in.value(1).data<float>();
    return std::array{scales[0], scales[1]};
  }

 private:
  std::array<float, 2> scales_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IMAGE_SCALES_H_
