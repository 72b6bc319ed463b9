#include "doppio/kernels/softmax.h"

#include "doppio/operators/activation/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class Softmax final : public Operator {
 public:
  explicit Softmax(Arguments& args) : axis_(args.Int("axis", 1)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    rows_ = shape.Count(0, axis);
    columns_ = shape.CountFrom(axis);
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(
        kernels::softmax(context, rows_, columns_, in[0].data<float>(), out[0].data<float>()));
  }

 private:
  int64_t axis_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

}  // namespace

void RegisterSoftmax(OperatorRegistry& registry) {
  registry.Add<Softmax>("Softmax", "Softmax of each row of X, seen as a matrix split at `axis`.")
      .Input("X", DType::kFloat, kInPlace)
      .Output("Y")
      .Calls(kernels::softmax);
}

}  // namespace doppio
