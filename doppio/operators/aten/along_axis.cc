// PyTorch's functions of one tensor and one axis.

#include <cmath>
#include <optional>
#include <type_traits>
#include <vector>

#include "doppio/kernels/reduce.h"
#include "doppio/operators/aten/calls.h"

namespace doppio::aten {
namespace {

// PyTorch lets a scalar pass for a vector here.
absl::StatusOr<kernels::AxisView> ViewAlong(const Shape& given, int64_t dim) {
  const Shape shape = given.rank() == 0 ? Shape{1} : given;
  DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(dim));
  return kernels::AxisView{shape.Count(0, axis), shape[axis], shape.CountFrom(axis + 1)};
}

// The largest or smallest elements along `dim` and their indices, or without `dim` the one of all.
class Extreme final : public Operator {
 public:
  Extreme(Arguments& args, kernels::Reducer reducer)
      : reducer_(reducer), dim_(args.OptionalInt("dim")), keeps_(args.Bool("keepdim", false)) {
    args.Require(dim_ || args.output_count() == 1, "indices need the argument 'dim'");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckType(in[0], kNumberTypes, "the input"));
    DOPPIO_ASSIGN_OR_RETURN(
        view_, ViewAlong(dim_ ? in[0].shape() : Shape{in[0].count()}, dim_.value_or(0)));
    DOPPIO_REQUIRE(view_.size > 0, "there are no elements to choose from");
    Shape shape;
    for (int axis = 0; dim_ && axis < in[0].rank(); ++axis) {
      const bool is_reduced = axis == *dim_ || axis - in[0].rank() == *dim_;
      if (!is_reduced || keeps_) shape.Append(is_reduced ? 1 : in[0].size(axis));
    }
    out[0] = in[0].WithShape(std::move(shape));
    if (out.has(1)) out[1] = out[0].WithDType(DType::kInt64);
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (!out.has(1)) unwanted_indices_.resize(view_.lines());
    int64_t* indices = out.has(1) ? out[1].data<int64_t>() : unwanted_indices_.data();
    DOPPIO_RETURN_IF_ERROR(AsStatus(kernels::arg_reduce(
        context, reducer_, in[0].dtype(), view_, in[0].raw_data(), indices, out[0].raw_data())));
    if (kRealTypes.contains(in[0].dtype())) {
      Visit<kRealTypes>(in[0].dtype(), [&]<typename T>() {
        PreferNan(in[0].data<T>(), out[0].data<T>(), indices);
      });
    }
    return absl::OkStatus();
  }

 private:
  // In PyTorch a line's first NaN wins, whereas Caffe2's kernel skips it.
  template <typename T>
  void PreferNan(const T* x, T* values, int64_t* indices) const {
    for (int64_t i = view_.count() - 1; i >= 0; --i) {
      if (!std::isnan(x[i])) continue;
      const int64_t line = i / view_.inner / view_.size * view_.inner + i % view_.inner;
      values[line] = x[i];
      indices[line] = i / view_.inner % view_.size;
    }
  }

  kernels::Reducer reducer_;
  std::optional<int64_t> dim_;
  bool keeps_;
  kernels::AxisView view_;
  std::vector<int64_t> unwanted_indices_;
};

class Cumsum final : public Operator {
 public:
  explicit Cumsum(Arguments& args) : dim_(args.RequiredInt("dim")) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckType(in[0], kTypes, "the input"));
    DOPPIO_ASSIGN_OR_RETURN(view_, ViewAlong(in[0].shape(), dim_));
    out[0] = kRealTypes.contains(in[0].dtype()) ? in[0] : in[0].WithDType(DType::kInt64);
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    if (in[0].count() == 0) return absl::OkStatus();
    Visit<kTypes>(in[0].dtype(), [&]<typename T>() {
      if constexpr (std::is_floating_point_v<T>) {
        Accumulate<double>(in[0].data<T>(), out[0].data<T>());
      } else {
        Accumulate<uint64_t>(in[0].data<T>(), out[0].data<int64_t>());
      }
    });
    return absl::OkStatus();
  }

 private:
  static constexpr DTypeSet kTypes = kNumberTypes | DType::kUInt8 | DType::kBool;

  template <typename Sum, typename In, typename Out>
  void Accumulate(const In* x, Out* y) const {
    for (int64_t line = 0; line < view_.lines(); ++line) {
      Sum sum = 0;
      for (int64_t i = 0, place = view_.LineStart(line); i < view_.size;
           ++i, place += view_.inner) {
        sum += static_cast<Sum>(x[place]);
        y[place] = static_cast<Out>(sum);
      }
    }
  }

  int64_t dim_;
  kernels::AxisView view_;
};

class Unsqueeze final : public ViewOperator {
 public:
  explicit Unsqueeze(Arguments& args) : dim_(args.RequiredInt("dim")) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    Shape shape = in[0].shape();
    DOPPIO_REQUIRE(dim_ >= -shape.rank() - 1 && dim_ <= shape.rank(), "cannot insert axis ", dim_,
                   " into ", shape);
    shape.Insert(static_cast<int>(dim_ < 0 ? dim_ + shape.rank() + 1 : dim_), 1);
    out[0] = in[0].WithShape(std::move(shape));
    return absl::OkStatus();
  }

 private:
  int64_t dim_;
};

}  // namespace

std::unique_ptr<Operator> MakeMax(Arguments& args) {
  return std::make_unique<Extreme>(args, kernels::Reducer::kMax);
}
std::unique_ptr<Operator> MakeMin(Arguments& args) {
  return std::make_unique<Extreme>(args, kernels::Reducer::kMin);
}
std::unique_ptr<Operator> MakeCumsum(Arguments& args) { return std::make_unique<Cumsum>(args); }
std::unique_ptr<Operator> MakeUnsqueeze(Arguments& args) {
  return std::make_unique<Unsqueeze>(args);
}

}  // namespace doppio::aten
