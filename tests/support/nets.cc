#include "tests/support/nets.h"

namespace doppio {

Argument IntArgument(std::string name, int64_t value) {
  return {.name = std::move(name), .i = value};
}
Argument IntsArgument(std::string name, std::vector<int64_t> values) {
  return {.name = std::move(name), .ints = std::move(values)};
}
Argument FloatArgument(std::string name, float value) {
  return {.name = std::move(name), .f = value};
}
Argument StringArgument(std::string name, std::string value) {
  return {.name = std::move(name), .s = std::move(value)};
}

Tensor RandomTensor(TestRandom& random, const Shape& shape, float low, float high) {
  Tensor tensor = Tensor::Empty(shape).value();
  for (float& value : tensor.values<float>()) value = random.Uniform(low, high);
  return tensor;
}

std::vector<float> FloatsOf(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

Model ModelOf(std::vector<OperatorDefinition> operators, std::vector<NamedTensor> weights,
              Environment environment) {
  return Model::Create(
             {.predict_net = {.operators = std::move(operators)}, .blobs = std::move(weights)},
             std::move(environment))
      .value();
}

Predictor PredictorOf(const Model& model, bool optimize, int threads) {
  return Predictor::Create(model, {.threads = threads, .optimize = optimize}).value();
}

absl::StatusOr<std::vector<NamedTensor>> RunWith(Predictor& predictor,
                                                 const std::vector<NamedTensor>& inputs,
                                                 const std::vector<std::string>& outputs) {
  return predictor.Run(inputs, outputs);
}

}  // namespace doppio
