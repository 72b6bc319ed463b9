// Evenly spaced values.

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "doppio/operators/fill/fill_shape.h"
#include "doppio/operators/fill/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

template <typename T>
struct Progression {
  // From the inputs (stop), (start, stop) or (start, stop, step). `input(i)` gives one.
  template <typename Input>
  Progression(int input_count, const Input& input)
      : start(input_count > 1 ? *input(0).template data<T>() : 0),
        stop(*input(input_count > 1 ? 1 : 0).template data<T>()),
        step(input_count > 2 ? *input(2).template data<T>() : 1) {}

  // A length past `kMaxElements` stands for any such.
  int64_t Length() const {
    if constexpr (std::is_integral_v<T>) {
      const auto distance = static_cast<uint64_t>(std::max(start, stop)) -
                            static_cast<uint64_t>(std::min(start, stop));
      const auto stride = step > 0 ? static_cast<uint64_t>(step) : -static_cast<uint64_t>(step);
      const auto whole =
          static_cast<int64_t>(std::min<uint64_t>(distance / stride, 2 * kMaxElements));
      // Unlike NumPy, Caffe2 counts a part of a step only where `stop` is above `start`.
      const int64_t part = stop > start && distance % stride != 0 ? 1 : 0;
      return std::max<int64_t>(((stop > start) == (step > 0) ? whole : -whole) + part, 0);
    } else {
      const T steps = std::ceil((stop - start) / step);
      return steps > 0 ? static_cast<int64_t>(std::fmin(steps, 2 * kMaxElements)) : 0;
    }
  }

  T operator[](int64_t index) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<uint64_t>(index) * step + start);  // Wraps on the way.
    } else {
      return static_cast<T>(index) * step + start;
    }
  }

  T start;
  T stop;
  T step;
};

class Range final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    for (int i = 0; i < in.size(); ++i) {
      DOPPIO_REQUIRE(in[i].count() == 1, "input ", i, " must be one number, but is ", in[i]);
    }
    return Visit<kNumberTypes>(in[0].dtype(), [&]<typename T>() {
      const Progression<T> range(in.size(), [&](int i) -> const Tensor& { return in.value(i); });
      DOPPIO_REQUIRE(range.step != 0, "the step is 0");
      DOPPIO_REQUIRE(range.Length() <= kMaxElements, "there are too many steps of ", range.step,
                     " from ", range.start, " to ", range.stop);
      out[0] = {Shape{range.Length()}, in[0].dtype()};
      return absl::OkStatus();
    });
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    Visit<kNumberTypes>(in[0].dtype(), [&]<typename T>() {
      const Progression<T> range(in.size(), [&](int i) -> const Tensor& { return in[i]; });
      int64_t index = 0;
      for (T& value : out[0].values<T>()) value = range[index++];
    });
    return absl::OkStatus();
  }
};

class RangeFill final : public ShapedFill {
 public:
  explicit RangeFill(Arguments& args) : ShapedFill(args, DType::kFloat) {}

  absl::Status Run(Context& /*context*/, Inputs /*in*/, Outputs out) override {
    int64_t index = 0;
    for (float& value : out[0].values<float>()) value = static_cast<float>(index++);
    return absl::OkStatus();
  }
};

}  // namespace

void RegisterRanges(OperatorRegistry& registry) {
  registry.Add<Range>("Range", "The numbers from start up to stop by step. A lone input is stop.")
      .Input("start", kNumberTypes, kSetsShape)
      .Input("stop", kNumberTypes, kOptional | kSameType | kSetsShape)
      .Input("step", kNumberTypes, kOptional | kSameType | kSetsShape)
      .Output("output");
  FillShape::Declare(registry.Add<RangeFill>("RangeFill", "A float32 tensor of 0, 1, 2, ..."));
}

}  // namespace doppio
