// Nets and operators as plain values, so that neither operators nor passes see protobuf.

#ifndef DOPPIO_OPERATORS_DEFINITION_H_
#define DOPPIO_OPERATORS_DEFINITION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doppio/context/device.h"
#include "doppio/context/tensor.h"

namespace doppio {

struct NetDefinition;

// Caffe2's `Argument`. Usually one of the value fields is set.
struct Argument {
  std::string name;
  std::optional<int64_t> i;
  std::optional<float> f;
  std::optional<std::string> s;
  std::vector<int64_t> ints;
  Tensor floats;  // A vector, or undefined. A tensor, so that a weight needs no copy.
  std::vector<std::string> strings;
  std::shared_ptr<const NetDefinition> net;
};

struct OperatorDefinition {
  // The first argument called `argument_name`, or null.
  const Argument* Find(std::string_view argument_name) const;
  // Adds `argument`, in place of any of its name.
  void Set(Argument argument);

  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Argument> arguments;
  std::string name;
  std::string engine;
  std::optional<Device> device;  // Its own option's, or else its net's.
  std::optional<uint32_t> random_seed;
  bool is_gradient = false;
};

struct NetDefinition {
  std::vector<OperatorDefinition> operators;
  std::vector<std::string> external_inputs;   // A hint.
  std::vector<std::string> external_outputs;  // A hint.
  std::string name;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_DEFINITION_H_
