#include "doppio/kernels/copy_rows.h"
#include "doppio/operators/convolution/output_stage.h"
#include "doppio/operators/convolution/register.h"
#include "doppio/operators/fused.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class PlaceChannels final : public Operator {
 public:
  explicit PlaceChannels(Arguments& args) : slice_(args) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(out[0], slice_.Widen(in[0], in[1]));
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (in.has(1)) DOPPIO_RETURN_IF_ERROR(CopyElements(context, in[1], out[0]));
    if (in[0].count() == 0) return absl::OkStatus();
    constexpr int64_t kBytes = sizeof(float);
    const int64_t channels = in[0].shape().back();
    const kernels::RowCopy copy = {.from = in[0].raw_data(),
                                   .from_pitch = channels * kBytes,
                                   .to = out[0].data<float>() + slice_.first(),
                                   .to_pitch = out[0].shape().back() * kBytes,
                                   .bytes = channels * kBytes};
    return AsStatus(kernels::copy_rows(context, in[0].count() / channels, {&copy, 1}));
  }

 private:
  ChannelSlice slice_;
};

}  // namespace

void RegisterPlaceChannels(OperatorRegistry& registry) {
  registry.Add<PlaceChannels>(fused::kPlaceChannels, "Copies an image into a wider one.")
      .Input("X", DType::kFloat)
      .Input("whole", DType::kFloat | DType::kUndefined, kInPlace)
      .Output("Y")
      .Is(kInternal)
      .Calls(kernels::copy_rows);
}

}  // namespace doppio
