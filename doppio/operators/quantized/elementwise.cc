// Sums and activations of Int8 blobs.

#include <algorithm>
#include <cmath>

#include "doppio/operators/quantized/register.h"
#include "doppio/operators/quantized/via_float.h"

namespace doppio {
namespace {

class Int8Add final : public Operator {
 public:
  Int8Add(Arguments& args, Rectify rectify) : grid_(ReadOutputGrid(args)), rectify_(rectify) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].shape() == in[1].shape(), "the inputs must have one shape, but are ",
                   in[0].shape(), " and ", in[1].shape());
    DOPPIO_ASSIGN_OR_RETURN(const Quantization a, GridOf(in[0]));
    DOPPIO_ASSIGN_OR_RETURN(const Quantization b, GridOf(in[1]));
    DOPPIO_ASSIGN_OR_RETURN(addition_, AdditionOf(a, b, grid_, rectify_));
    out[0] = {in[0].shape(), DType::kUInt8, grid_};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(kernels::int8_add(context, addition_, out[0].count(), in[0].data<uint8_t>(),
                                      in[1].data<uint8_t>(), out[0].data<uint8_t>()));
  }

 private:
  Quantization grid_;
  Rectify rectify_;
  kernels::Int8Addition addition_;
};

// DNNLOWP also broadcasts, sums any number of blobs, and gives floats if asked.
std::unique_ptr<Operator> MakeInt8Add(Arguments& args, const OperatorRegistry& registry,
                                      const FloatTwin& twin) {
  const bool broadcasts = args.Bool("broadcast", false);
  const bool gives_floats = args.Bool("dequantize_output", false);
  if (args.input_count() != 2 || (UsesDnnlowp(args.definition()) && (broadcasts || gives_floats))) {
    return MakeViaFloat(args, registry, twin);
  }
  return std::make_unique<Int8Add>(args, twin.rectify);
}

class Int8Relu final : public Operator {
 public:
  explicit Int8Relu(Arguments& args) : kept_grid_(args) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const Quantization grid, GridOf(in[0]));
    zero_point_ = static_cast<uint8_t>(grid.zero_point);
    out[0] = in[0];
    return kept_grid_.Check(in[0]);
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(kernels::int8_relu(context, zero_point_, out[0].count(), in[0].data<uint8_t>(),
                                       out[0].data<uint8_t>()));
  }

 private:
  KeptGrid kept_grid_;
  uint8_t zero_point_ = 0;
};

// A function of one byte is a table.
class Int8Activation : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    DOPPIO_ASSIGN_OR_RETURN(const Quantization input, GridOf(in[0]));
    if (input != tabulated_) Tabulate(input);
    out[0] = {in[0].shape(), DType::kUInt8, grid_};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    return AsStatus(kernels::int8_lookup(context, table_, out[0].count(), in[0].data<uint8_t>(),
                                         out[0].data<uint8_t>()));
  }

 protected:
  explicit Int8Activation(const Quantization& grid) : grid_(grid) {}

 private:
  virtual double Apply(double x) const = 0;

  void Tabulate(const Quantization& input) {
    for (int byte = 0; byte < 256; ++byte) {
      const double y = Apply(double{input.scale} * (byte - input.zero_point));
      const double rounded = std::nearbyint(y / grid_.scale) + grid_.zero_point;
      table_[byte] = static_cast<uint8_t>(std::clamp(rounded, 0.0, 255.0));
    }
    tabulated_ = input;
  }

  Quantization grid_;
  std::optional<Quantization> tabulated_;
  kernels::ByteTable table_ = {};
};

class Int8LeakyRelu final : public Int8Activation {
 public:
  explicit Int8LeakyRelu(Arguments& args)
      : Int8Activation(ReadOutputGrid(args)), alpha_(args.Float("alpha", 0.01F)) {
    args.Require(alpha_ > 0 && alpha_ < 1, "`alpha` must be between 0 and 1, not ", alpha_);
  }

 private:
  double Apply(double x) const override { return x < 0 ? alpha_ * x : x; }

  float alpha_;
};

class Int8Sigmoid final : public Int8Activation {
 public:
  explicit Int8Sigmoid(Arguments& args) : Int8Activation(GridFor(args)) {}

 private:
  static Quantization GridFor(Arguments& args) {
    const std::optional<Quantization> given = ReadGrid(args, "Y_scale", "Y_zero_point");
    if (UsesDnnlowp(args.definition())) return {1.0F / 254, 0};
    return given.value_or(Quantization{1.0F / 256, 0});
  }

  double Apply(double x) const override { return 1 / (1 + std::exp(-x)); }
};

class Int8Tanh final : public Int8Activation {
 public:
  Int8Tanh() : Int8Activation({1.0F / 127, 128}) {}

 private:
  double Apply(double x) const override { return std::tanh(x); }
};

}  // namespace

void RegisterInt8Elementwise(OperatorRegistry& registry) {
  constexpr uint32_t kOperand = kQuantized | kInPlace;
  const auto add_sum = [&](std::string_view name, std::string_view doc, const FloatTwin& twin) {
    const auto make = [&registry, twin](Arguments& args) {
      return MakeInt8Add(args, registry, twin);
    };
    Schema& schema = registry.Add(name, doc, make).Output("Y").Calls(kernels::int8_add);
    if (twin.type == "Sum") {
      schema.Input("X", DType::kUInt8, kOperand | kRepeated);
    } else {
      schema.Input("A", DType::kUInt8, kOperand).Input("B", DType::kUInt8, kOperand);
    }
  };
  add_sum("Int8Add", "The sum of two Int8 blobs.", {"Add"});
  add_sum("Int8AddRelu", "The sum of two Int8 blobs, then ReLU.", {"Add", Rectify::kYes});
  add_sum("Int8Sum", "The sum of Int8 blobs of one shape.", {"Sum"});
  add_sum("Int8SumRelu", "The sum of Int8 blobs of one shape, then ReLU.", {"Sum", Rectify::kYes});

  const auto activation = [](Schema& schema, KernelId stub = kernels::int8_lookup) {
    schema.Input("X", DType::kUInt8, kOperand).Output("Y").Calls(stub);
  };
  activation(registry.Add<Int8Relu>("Int8Relu", "ReLU of an Int8 blob."), kernels::int8_relu);
  activation(registry.Add<Int8LeakyRelu>("Int8LeakyRelu", "LeakyRelu of an Int8 blob."));
  activation(registry.Add<Int8Sigmoid>("Int8Sigmoid", "The logistic function of an Int8 blob."));
  activation(registry.Add<Int8Tanh>(
      "Int8Tanh", "tanh of an Int8 blob, in steps of 1/127. Not compared with Caffe2."));
}

}  // namespace doppio
