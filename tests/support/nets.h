// Short ways to write nets and tensors in tests.

#ifndef DOPPIO_TESTS_SUPPORT_NETS_H_
#define DOPPIO_TESTS_SUPPORT_NETS_H_

#include <string>
#include <vector>

#include "doppio/graph/predictor.h"
#include "tests/support/kernel_fixture.h"
#include "tests/support/operator_fixture.h"

namespace doppio {

Argument IntArgument(std::string name, int64_t value);
Argument IntsArgument(std::string name, std::vector<int64_t> values);
Argument FloatArgument(std::string name, float value);
Argument StringArgument(std::string name, std::string value);

Tensor RandomTensor(TestRandom& random, const Shape& shape, float low = -1, float high = 1);
std::vector<float> FloatsOf(const Tensor& tensor);

// These throw if they fail.
Model ModelOf(std::vector<OperatorDefinition> operators, std::vector<NamedTensor> weights = {},
              Environment environment = {});
Predictor PredictorOf(const Model& model, bool optimize = true, int threads = 1);

absl::StatusOr<std::vector<NamedTensor>> RunWith(Predictor& predictor,
                                                 const std::vector<NamedTensor>& inputs,
                                                 const std::vector<std::string>& outputs = {});

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_NETS_H_
