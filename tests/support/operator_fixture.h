// Running one operator in a workspace.

#ifndef DOPPIO_TESTS_SUPPORT_OPERATOR_FIXTURE_H_
#define DOPPIO_TESTS_SUPPORT_OPERATOR_FIXTURE_H_

#include <gtest/gtest.h>

#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "doppio/graph/workspace.h"

namespace doppio {

template <typename T>
Tensor TensorOf(Shape shape, const std::vector<T>& values) {
  return Tensor::Of<T>(std::move(shape), values).value();
}

template <typename T = int32_t>
Tensor VectorOf(const std::vector<T>& values) {
  return TensorOf({std::ssize(values)}, values);
}

// 0, 1, 2 and so on.
inline Tensor Counting(const Shape& shape) {
  std::vector<float> values(shape.count());
  std::iota(values.begin(), values.end(), 0.0F);
  return TensorOf(shape, values);
}

inline testing::AssertionResult IsRefusal(const absl::Status& status, std::string_view cause) {
  if (status.message().find(std::string(cause)) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

class OperatorTest : public testing::Test {
 protected:
  // The inputs are called x0, x1 and so on.
  absl::Status Run(const std::string& type, const std::vector<Tensor>& inputs,
                   std::vector<Argument> arguments = {}, std::vector<std::string> outputs = {"y"}) {
    OperatorDefinition definition{type, {}, std::move(outputs), std::move(arguments)};
    for (const Tensor& input : inputs) {
      definition.inputs.push_back(Cat("x", definition.inputs.size()));
      DOPPIO_RETURN_IF_ERROR(workspace_.FeedBlob(definition.inputs.back(), input));
    }
    DOPPIO_RETURN_IF_ERROR(workspace_.CreateNet({.operators = {definition}, .name = "net"}, true));
    return RunAgain();
  }

  // Runs the same operator, with new values for its first inputs.
  absl::Status RunAgain(const std::vector<Tensor>& inputs = {}) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      DOPPIO_RETURN_IF_ERROR(workspace_.FeedBlob(Cat("x", i), inputs[i]));
    }
    return workspace_.RunNet("net");
  }

  template <typename T = float>
  std::vector<T> Fetch(const std::string& name = "y") const {
    const Tensor tensor = workspace_.FetchBlob(name).value();
    return {tensor.values<T>().begin(), tensor.values<T>().end()};
  }
  Shape ShapeOf(const std::string& name = "y") const { return workspace_.FetchBlob(name)->shape(); }

 private:
  Workspace workspace_;
};

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_OPERATOR_FIXTURE_H_
