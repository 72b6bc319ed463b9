// LSTMUnit and GRUUnit. Both take their states, the gates, perhaps lengths, and the timestep.

#include "doppio/kernels/recurrent_unit.h"
#include "doppio/operators/recurrent/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class RecurrentUnit : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& state = in[states_ - 1].shape();
    DOPPIO_REQUIRE(state.rank() == 3 && state[0] == 1, "a state must be [1, batch, width]");
    DOPPIO_REQUIRE(in[0].count() == state.count(), "the two states differ in size");
    step_.batch = state[1];
    step_.width = state[2];
    const Shape gates = {1, step_.batch, gates_ * step_.width};
    DOPPIO_REQUIRE(in[states_].shape() == gates, "the gates must be ", gates);
    DOPPIO_REQUIRE(!has_lengths_ || in[states_ + 1].count() == step_.batch, "there are ",
                   in[states_ + 1].count(), " lengths for a batch of ", step_.batch);
    DOPPIO_REQUIRE(in[in.size() - 1].count() > 0, "the timestep is empty");
    for (int i = 0; i < states_; ++i) out[i] = in[states_ - 1];
    return absl::OkStatus();
  }

 protected:
  RecurrentUnit(Arguments& args, int states, int gates)
      : states_(states), gates_(gates), has_lengths_(args.Bool("sequence_lengths", true)) {
    step_.drop_states = args.Bool("drop_states", false);
    const int inputs = states + (has_lengths_ ? 3 : 2);
    args.Require(args.input_count() == inputs, has_lengths_ ? "with" : "without",
                 " sequence_lengths it takes ", inputs, " inputs, but has ", args.input_count());
  }

  const kernels::RecurrentStep& StepFor(Inputs in) {
    step_.lengths = has_lengths_ ? in[states_ + 1].data<int32_t>() : nullptr;
    step_.timestep = in[in.size() - 1].data<int32_t>();
    return step_;
  }

 private:
  int states_;
  int gates_;
  bool has_lengths_;
  kernels::RecurrentStep step_;
};

class LstmUnit final : public RecurrentUnit {
 public:
  explicit LstmUnit(Arguments& args)
      : RecurrentUnit(args, /*states=*/2, /*gates=*/4),
        forget_bias_(args.Float("forget_bias", 0)) {}

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const kernels::LstmGates gates = {.values = in[2].data<float>(), .forget_bias = forget_bias_};
    return AsStatus(kernels::lstm_unit(context, StepFor(in), gates, in[0].data<float>(),
                                       in[1].data<float>(), out[0].data<float>(),
                                       out[1].data<float>()));
  }

 private:
  float forget_bias_;
};

class GruUnit final : public RecurrentUnit {
 public:
  explicit GruUnit(Arguments& args) : RecurrentUnit(args, /*states=*/1, /*gates=*/3) {}

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(kernels::gru_unit(context, StepFor(in), in[1].data<float>(),
                                      in[0].data<float>(), out[0].data<float>()));
  }
};

}  // namespace

void RegisterRecurrentUnits(OperatorRegistry& registry) {
  registry
      .Add<LstmUnit>("LSTMUnit",
                     "One LSTM step from its gates: input, forget, output and candidate.")
      .Input("hidden", DType::kFloat)
      .Input("cell", DType::kFloat)
      .Input("gates", DType::kFloat)
      .Input("lengths_or_timestep", DType::kInt32)
      .Input("timestep", DType::kInt32, kOptional)
      .Output("hidden")
      .Output("cell")
      .Calls(kernels::lstm_unit);
  registry.Add<GruUnit>("GRUUnit", "One GRU step from its gates: reset, update and candidate.")
      .Input("hidden", DType::kFloat)
      .Input("gates", DType::kFloat)
      .Input("lengths_or_timestep", DType::kInt32)
      .Input("timestep", DType::kInt32, kOptional)
      .Output("hidden")
      .Calls(kernels::gru_unit);
}

}  // namespace doppio
