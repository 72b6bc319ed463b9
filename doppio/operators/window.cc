#include "doppio/operators/window.h"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string_view>

#include "doppio/base/integers.h"

namespace doppio {
namespace {

using kernels::Window;
using kernels::WindowAxis;

constexpr int kWindowAxes = std::tuple_size_v<decltype(Window::axes)>;

// Caffe2 holds these arguments in an int. The bound also keeps their products in range.
constexpr int64_t kLargestArgument = std::numeric_limits<int32_t>::max();

// One setting in its three spellings: a list, one number for a whole 2-D image, or a number for
// each of its `sides`, which count only if all are given. The latter two extend the list.
std::vector<int64_t> ReadSpellings(Arguments& args, std::string_view list_name,
                                   std::string_view name,
                                   std::initializer_list<std::string_view> sides) {
  const std::span<const int64_t> list = args.Ints(list_name);
  const std::optional<int64_t> common = args.OptionalInt(name);
  std::vector<int64_t> by_side;
  for (const std::string_view side : sides) {
    if (const std::optional<int64_t> value = args.OptionalInt(side)) by_side.push_back(*value);
  }
  std::vector<int64_t> values(list.begin(), list.end());
  if (common) {
    values.resize(sides.size(), *common);
  } else if (by_side.size() == sides.size()) {
    values.insert(values.end(), by_side.begin(), by_side.end());
  }
  return values;
}

void RequireRange(Arguments& args, std::string_view name, const std::vector<int64_t>& values,
                  int64_t low, int64_t high = kLargestArgument) {
  for (const int64_t value : values) {
    args.Require(value >= low && value <= high, name, " is ", value, " but must be in [", low, ", ",
                 high, "]");
  }
}

bool AllEqual(const std::vector<int64_t>& values, int64_t wanted) {
  return std::ranges::all_of(values, [&](int64_t value) { return value == wanted; });
}

// One window covers the whole image, which may have any number of axes.
Window GlobalWindow(const Shape& image) {
  Window window;
  for (int axis = 0; axis < image.rank(); ++axis) {
    WindowAxis& target = window.axes[std::max(axis + kWindowAxes - image.rank(), 0)];
    target.input *= image[axis];
    target.kernel = target.input;
  }
  return window;
}

// Caffe rounds the size up, but drops a last window that would start in the padding.
int64_t CaffePoolingSize(const WindowAxis& axis) {
  const int64_t room = axis.input + 2 * axis.pad_begin - axis.kernel;
  const int64_t steps = room > 0 ? DivideRoundingUp(room, axis.stride) : room / axis.stride;
  const bool last_is_padding =
      axis.pad_begin > 0 && steps * axis.stride >= axis.input + axis.pad_begin;
  return last_is_padding ? steps : steps + 1;
}

}  // namespace

WindowArguments::WindowArguments(Arguments& args, WindowKind kind)
    : kind_(kind), order_(args.ImageOrder()) {
  kind == WindowKind::kPatches ? ReadPatches(args) : ReadWindow(args);
  args.Require(global_ || !kernels_.empty(), "needs kernel, kernels, or kernel_h and kernel_w");
  if (kernels_.empty()) kernels_ = {0, 0};
  const size_t rank = kernels_.size();
  if (strides_.empty()) strides_.assign(rank, 1);
  if (dilations_.empty()) dilations_.assign(rank, 1);
  if (adjustments_.empty()) adjustments_.assign(rank, 0);
  if (pads_.empty()) pads_.assign(2 * rank, 0);
  Check(args);
}

void WindowArguments::ReadPatches(Arguments& args) {
  const int64_t kernel = args.Int("kernel", 0);
  const int64_t stride = args.Int("stride", 1);
  const int64_t dilation = args.Int("dilation", 1);
  kernels_ = {args.Int("kernel_h", kernel), args.Int("kernel_w", kernel)};
  strides_ = {args.Int("stride_h", stride), args.Int("stride_w", stride)};
  dilations_ = {args.Int("dilation_h", dilation), args.Int("dilation_w", dilation)};
  pads_.assign(4, args.Int("pad", 0));
}

void WindowArguments::ReadWindow(Arguments& args) {
  kernels_ = ReadSpellings(args, "kernels", "kernel", {"kernel_h", "kernel_w"});
  strides_ = ReadSpellings(args, "strides", "stride", {"stride_h", "stride_w"});
  pads_ = ReadSpellings(args, "pads", "pad", {"pad_t", "pad_l", "pad_b", "pad_r"});
  if (kind_ == WindowKind::kTransposed) {
    adjustments_ = ReadSpellings(args, "adjs", "adj", {"adj_h", "adj_w"});
  } else {
    dilations_ = ReadSpellings(args, "dilations", "dilation", {"dilation_h", "dilation_w"});
    global_ = args.Bool("global_pooling", false);
  }
  const int64_t legacy_pad = args.Int("legacy_pad", 0);
  const int64_t last_legacy_pad = kind_ == WindowKind::kTransposed ? 2 : 3;
  RequireRange(args, "legacy_pad", {legacy_pad}, 0, last_legacy_pad);
  if (args.status().ok()) legacy_pad_ = static_cast<LegacyPad>(legacy_pad);
  if (legacy_pad_ == LegacyPad::kValid || legacy_pad_ == LegacyPad::kSame) {
    args.Require(pads_.empty(), "legacy_pad ", legacy_pad, " cannot be combined with pads");
  }
}

void WindowArguments::Check(Arguments& args) const {
  const size_t rank = kernels_.size();
  const auto has_count = [&](std::string_view name, size_t count, size_t wanted) {
    return args.Require(count == wanted, "a kernel of ", rank, " axes needs ", wanted, " ", name,
                        ", not ", count);
  };
  if (!has_count("strides", strides_.size(), rank) ||
      !has_count("dilations", dilations_.size(), rank) ||
      !has_count("adjs", adjustments_.size(), rank) || !has_count("pads", pads_.size(), 2 * rank)) {
    return;
  }
  const bool may_crop = kind_ != WindowKind::kTransposed && legacy_pad_ == LegacyPad::kNotSet;
  const bool may_dilate = kind_ != WindowKind::kPooling && legacy_pad_ != LegacyPad::kSame;
  RequireRange(args, "kernel", kernels_, global_ ? 0 : 1);
  RequireRange(args, "stride", strides_, 1);
  RequireRange(args, "dilation", dilations_, 1);
  RequireRange(args, "pad", pads_, may_crop ? -kLargestArgument : 0);
  args.Require(may_dilate || AllEqual(dilations_, 1),
               "pooling and SAME padding cannot be combined with dilation");
  args.Require(!global_ || (AllEqual(pads_, 0) && AllEqual(strides_, 1) && AllEqual(dilations_, 1)),
               "global_pooling cannot be combined with pads, strides or dilations");
  for (size_t axis = 0; axis < rank; ++axis) {
    RequireRange(args, "adj", {adjustments_[axis]}, 0, strides_[axis]);
    const int64_t pad = std::max(pads_[axis], pads_[rank + axis]);
    args.Require(kind_ != WindowKind::kPooling || global_ || pad < kernels_[axis], "pad ", pad,
                 " must be smaller than the kernel, ", kernels_[axis]);
  }
}

absl::StatusOr<Window> WindowArguments::Resolve(const Shape& x, const Shape& kernel) const {
  DOPPIO_REQUIRE(x.rank() >= (global_ ? 2 : 3), "the input ", x,
                 " needs a batch axis, a channel axis and spatial axes");
  DOPPIO_REQUIRE(x.CountFrom(1) > 0, "the images of the input ", x, " are empty");
  const Shape image = SpatialShape(x, order_);
  const int rank = image.rank();
  if (global_) {
    DOPPIO_REQUIRE(kernel.rank() == 0 || kernel == image, "with global_pooling, the filter's size ",
                   kernel, " must be the image's, ", image);
    return GlobalWindow(image);
  }

  const Shape all_sizes(kernels_);
  DOPPIO_REQUIRE(rank <= kWindowAxes, "the input ", x, " has more than 3 spatial axes");
  DOPPIO_REQUIRE(rank <= all_sizes.rank(), "the kernel ", all_sizes,
                 " has fewer axes than the image ", image);
  const Shape sizes = all_sizes.Slice(0, rank);
  DOPPIO_REQUIRE(kernel.rank() == 0 || kernel == sizes, "the filter's size ", kernel,
                 " differs from the kernel argument ", all_sizes);
  DOPPIO_RETURN_IF_ERROR(Annotate(sizes.Validate(), "the kernel"));

  Window window;
  for (int axis = 0; axis < rank; ++axis) {
    DOPPIO_ASSIGN_OR_RETURN(window.axes[kWindowAxes - rank + axis],
                            ResolveAxis(image[axis], axis, rank));
  }
  DOPPIO_RETURN_IF_ERROR(
      Annotate(ImageShape(x[0], 1, window, rank, order_).Validate(), "the output"));
  return window;
}

absl::StatusOr<WindowAxis> WindowArguments::ResolveAxis(int64_t input, int axis, int rank) const {
  WindowAxis result = {.input = input,
                       .kernel = kernels_[axis],
                       .stride = strides_[axis],
                       .dilation = dilations_[axis],
                       .pad_begin = pads_[axis],
                       .pad_end = pads_[rank + axis]};
  if (kind_ != WindowKind::kTransposed) {
    DOPPIO_RETURN_IF_ERROR(Slide(result));
    return result;
  }
  result.output =
      SaturatingAdd(SaturatingMultiply(input - 1, result.stride),
                    result.kernel + adjustments_[axis] - result.pad_begin - result.pad_end);
  DOPPIO_REQUIRE(result.output >= 0, "pads ", result.pad_begin, " and ", result.pad_end,
                 " leave an output size of ", result.output);
  return result;
}

absl::Status WindowArguments::Slide(WindowAxis& axis) const {
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  if (legacy_pad_ == LegacyPad::kSame) {
    const int64_t total =
        (DivideRoundingUp(axis.input, axis.stride) - 1) * axis.stride + extent - axis.input;
    axis.pad_begin = total / 2;
    axis.pad_end = total - axis.pad_begin;
  } else if (legacy_pad_ == LegacyPad::kCaffePooling) {
    axis.pad_end = axis.pad_begin;
  }
  const int64_t padded = axis.input + axis.pad_begin + axis.pad_end;
  axis.output = legacy_pad_ == LegacyPad::kCaffePooling ? CaffePoolingSize(axis)
                                                        : (padded - extent) / axis.stride + 1;
  DOPPIO_REQUIRE(legacy_pad_ == LegacyPad::kNotSet ? padded >= extent : axis.output >= 0,
                 "the kernel spans ", extent, " pixels, but the padded image has only ", padded);
  // The legacy rules let the last window hang over the end.
  axis.pad_end += std::max<int64_t>((axis.output - 1) * axis.stride + extent - padded, 0);
  return absl::OkStatus();
}

int64_t ChannelsOf(const Shape& shape, Order order) {
  return order == Order::kNchw ? shape[1] : shape.back();
}

Shape SpatialShape(const Shape& shape, Order order) {
  return order == Order::kNchw ? shape.SliceFrom(2) : shape.Slice(1, shape.rank() - 1);
}

Shape ImageShape(int64_t batch, int64_t channels, const Shape& spatial, Order order) {
  Shape shape = {batch};
  shape.Append(spatial);
  shape.Insert(order == Order::kNchw ? 1 : shape.rank(), channels);
  return shape;
}

Shape ImageShape(int64_t batch, int64_t channels, const Window& window, int spatial_rank,
                 Order order) {
  Shape spatial;
  for (int axis = kWindowAxes - spatial_rank; axis < kWindowAxes; ++axis) {
    spatial.Append(axis < 0 ? 1 : window.axes[axis].output);
  }
  return ImageShape(batch, channels, spatial, order);
}

}  // namespace doppio
