#include "doppio/operators/from_proto.h"

#include <algorithm>

#include "doppio/context/device_option.h"
#include "doppio/context/host_allocator.h"
#include "doppio/operators/io/requests.h"
#include "doppio/proto/net_file.h"

namespace doppio {
namespace {

// The messages are mutable so that their strings, which may be int8 weights, can be moved out.

std::vector<std::string> TakeStrings(google::protobuf::RepeatedPtrField<std::string>& strings) {
  return {std::make_move_iterator(strings.begin()), std::make_move_iterator(strings.end())};
}

absl::StatusOr<NetDefinition> TakeNet(proto::NetDef& message);

absl::StatusOr<Argument> TakeArgument(proto::Argument& message) {
  Argument argument = {.name = message.name()};
  if (message.has_i()) argument.i = message.i();
  if (message.has_f()) argument.f = message.f();
  if (message.has_s()) argument.s = std::move(*message.mutable_s());
  argument.ints.assign(message.ints().begin(), message.ints().end());
  argument.strings = TakeStrings(*message.mutable_strings());
  if (const int count = message.floats_size(); count > 0) {
    const std::span<const float> values(message.floats().data(), count);
    DOPPIO_ASSIGN_OR_RETURN(argument.floats, Tensor::Of({count}, values));
  }
  if (message.has_n()) {
    DOPPIO_ASSIGN_OR_RETURN(NetDefinition net, TakeNet(*message.mutable_n()));
    argument.net = std::make_shared<const NetDefinition>(std::move(net));
  }
  return argument;
}

absl::StatusOr<OperatorDefinition> TakeOperator(proto::OperatorDef& message,
                                                const proto::NetDef& net) {
  OperatorDefinition definition = {.type = message.type(),
                                   .inputs = TakeStrings(*message.mutable_input()),
                                   .outputs = TakeStrings(*message.mutable_output()),
                                   .name = message.name(),
                                   .engine = message.engine(),
                                   .is_gradient = message.is_gradient_op()};
  definition.arguments.reserve(message.arg_size());
  for (proto::Argument& argument : *message.mutable_arg()) {
    DOPPIO_ASSIGN_OR_RETURN(definition.arguments.emplace_back(), TakeArgument(argument));
  }
  // Caffe2 merges the two field by field.
  proto::DeviceOption option = net.device_option();
  option.MergeFrom(message.device_option());
  if (net.has_device_option() || message.has_device_option()) definition.device = FromProto(option);
  if (option.has_random_seed()) definition.random_seed = option.random_seed();
  return definition;
}

absl::StatusOr<NetDefinition> TakeNet(proto::NetDef& message) {
  NetDefinition net = {.external_inputs = TakeStrings(*message.mutable_external_input()),
                       .external_outputs = TakeStrings(*message.mutable_external_output()),
                       .name = message.name()};
  net.operators.reserve(message.op_size());
  for (proto::OperatorDef& op : *message.mutable_op()) {
    DOPPIO_ASSIGN_OR_RETURN(net.operators.emplace_back(), TakeOperator(op, message));
  }
  ListBlobsThatAreReloaded(net);
  return net;
}

// The reader knows no allocators, so its arrays move if the embedder has one.
absl::StatusOr<Tensor> TakeFloats(proto::FloatArray floats, Allocator* allocator) {
  TensorSpec spec({floats.count}, DType::kFloat);
  const size_t bytes = spec.bytes() + proto::kSpareFloatBytes;
  float* const read = floats.data.get();
  DataPtr memory = allocator != nullptr ? allocator->Allocate(bytes, Device{})
                                        : DataPtr::Borrow(read, Device{}, std::move(floats.data));
  if (allocator != nullptr) {
    if (memory.get() == nullptr) {
      return Error(absl::StatusCode::kResourceExhausted, "no memory is left for ", spec);
    }
    std::copy_n(read, spec.count(), static_cast<float*>(memory.get()));
  }
  return Tensor(std::move(spec), std::make_shared<Storage>(std::move(memory), bytes));
}

}  // namespace

absl::StatusOr<NetDefinition> FromProto(const proto::NetDef& message) {
  return FromProto(proto::Net{.message = message});
}

absl::StatusOr<NetDefinition> FromProto(proto::Net&& net) {
  proto::Net taken = std::move(net);
  DOPPIO_ASSIGN_OR_RETURN(NetDefinition definition, TakeNet(taken.message));
  const std::shared_ptr<Allocator> allocator = ReplacedHostAllocator();
  for (auto& [place, floats] : taken.floats) {
    Argument& argument = definition.operators[place.first].arguments[place.second];
    DOPPIO_ASSIGN_OR_RETURN(argument.floats, TakeFloats(std::move(floats), allocator.get()));
  }
  return definition;
}

absl::StatusOr<NetDefinition> ReadNet(const std::string& path) {
  DOPPIO_ASSIGN_OR_RETURN(proto::Net net, proto::ReadNetFile(path));
  return FromProto(std::move(net));
}

absl::StatusOr<NetDefinition> ParseNet(std::string_view content) {
  DOPPIO_ASSIGN_OR_RETURN(proto::Net net, proto::ParseNet(content));
  return FromProto(std::move(net));
}

absl::StatusOr<OperatorDefinition> ParseOperator(std::string_view content) {
  DOPPIO_ASSIGN_OR_RETURN(proto::OperatorDef message, proto::ParseOperator(content));
  return TakeOperator(message, proto::NetDef::default_instance());
}

}  // namespace doppio
