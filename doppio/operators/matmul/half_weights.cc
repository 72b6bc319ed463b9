// Weights for FbFCPacked. In Caffe2 they are an opaque object in half precision. Here they are a
// plain matrix [outputs, inputs] with the same values, which FC then packs as it likes.

#include <cmath>
#include <utility>

#include "doppio/kernels/transpose.h"
#include "doppio/operators/matmul/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class HalfWeights final : public Operator {
 public:
  HalfWeights(Arguments& args, bool transposes)
      : axis_(args.Int("axis_w", 1)), transposes_(transposes) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    Shape matrix = {shape.Count(0, axis), shape.CountFrom(axis)};
    if (transposes_) std::swap(matrix[0], matrix[1]);
    out[0] = in[0].WithShape(matrix);
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    constexpr float kLargestHalf = 65504;
    DOPPIO_RETURN_IF_ERROR(
        transposes_ ? AsStatus(kernels::Transpose(context, 1, out[0].size(1), out[0].size(0),
                                                  in[0].data<float>(), out[0].data<float>()))
                    : CopyElements(context, in[0], out[0]));
    for (float& weight : out[0].values<float>()) {
      weight = static_cast<float>(Half(std::fmin(std::fmax(weight, -kLargestHalf), kLargestHalf)));
    }
    return absl::OkStatus();
  }

 private:
  int64_t axis_;
  bool transposes_;
};

}  // namespace

void RegisterHalfWeights(OperatorRegistry& registry) {
  const auto add = [&](const char* name, const char* doc, bool transposes) {
    registry.Add<HalfWeights>(name, doc, transposes)
        .Input("W", DType::kFloat, kParameter)
        .Output("packed");
  };
  add("FbGemmPack", "FC's weights, rounded to half precision for FbFCPacked.", false);
  add("FbGemmPackTranspose", "FbGemmPack of FCTransposed's weights.", true);
}

}  // namespace doppio
