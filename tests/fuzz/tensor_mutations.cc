#include <algorithm>
#include <optional>

#include "doppio/context/tensor_proto.h"
#include "tests/fuzz/cases.h"
#include "tests/fuzz/mutations.h"

namespace doppio::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 16;

// Replaces a tensor that can be read with what `change` makes of it, if anything.
void Rewrite(proto::TensorProto& message, const auto& change) {
  const absl::StatusOr<Tensor> before = FromProto(message);
  if (!before.ok()) return;
  const Tensor after = change(*before);
  if (!after.defined()) return;
  const std::string name = message.name();
  (message = ToProto(after).value()).set_name(name);
}

void RewriteAny(Dice& dice, Case& subject, const auto& change) {
  const std::vector<proto::TensorProto*> tensors = TensorsOf(subject);
  if (!tensors.empty()) Rewrite(*dice.Pick(tensors), change);
}

// The elements repeat, or are cut off.
Tensor InShape(const Tensor& tensor, const Shape& shape) {
  if (!shape.Validate().ok() || shape.count() > kMostElements) return {};
  Tensor result = Tensor::Empty(shape, {tensor.dtype()}).value();
  Visit<kTensorTypes>(tensor.dtype(), [&]<typename T>() {
    for (int64_t i = 0; i < result.count(); ++i) {
      result.data<T>()[i] = tensor.count() > 0 ? tensor.data<T>()[i % tensor.count()] : T();
    }
  });
  return result;
}

// Replaces one of the tensors' sizes wherever it occurs, and returns it.
std::optional<int64_t> ReplaceAnySize(Dice& dice, Case& subject, int64_t to) {
  const std::vector<proto::TensorProto*> tensors = TensorsOf(subject);
  if (tensors.empty()) return std::nullopt;
  const auto& sizes = dice.Pick(tensors)->dims();
  if (sizes.empty()) return std::nullopt;
  const int64_t from = dice.Pick(sizes);
  for (proto::TensorProto* message : tensors) {
    Rewrite(*message, [&](const Tensor& tensor) {
      std::vector<int64_t> changed(tensor.shape().begin(), tensor.shape().end());
      std::ranges::replace(changed, from, to);
      return InShape(tensor, Shape(changed));
    });
  }
  return from;
}

template <typename T>
T ElementFor(Dice& dice, T old) {
  if constexpr (std::is_same_v<T, std::string>) {
    ChangeByte(dice, old);
    return old;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(dice.IntegerFor(old));
  } else {
    return T(dice.Real());
  }
}

}  // namespace

std::vector<proto::TensorProto*> TensorsOf(Case& subject) {
  std::vector<proto::TensorProto*> tensors;
  for (proto::TensorProtos* list : {subject.mutable_inputs(), subject.mutable_weights()}) {
    for (proto::TensorProto& tensor : *list->mutable_protos()) tensors.push_back(&tensor);
  }
  return tensors;
}

void ChangeShape(Dice& dice, Case& subject) {
  RewriteAny(dice, subject, [&](const Tensor& tensor) {
    Shape shape = tensor.shape();
    if (shape.rank() == 0 || dice.OneIn(6)) {
      const int added = dice.OneIn(8) ? kMaxRank - shape.rank() : 1;
      for (int i = 0; i < added; ++i) shape.Insert(dice.Below(shape.rank() + 1), 1);
    } else if (const int axis = dice.Below(shape.rank()); dice.OneIn(6)) {
      shape.Erase(axis);
    } else if (dice.OneIn(6)) {  // No memory bounds the other sizes of an empty tensor.
      shape[axis] = dice.Huge();
      shape[dice.Below(shape.rank())] = 0;
    } else {
      shape[axis] = dice.OneIn(2) ? dice.Size() : shape[axis] + (dice.OneIn(2) ? 1 : -1);
    }
    return InShape(tensor, shape);
  });
}

void ChangeSizeEverywhere(Dice& dice, Case& subject) {
  const int64_t to = dice.OneIn(6) ? dice.Huge() : dice.Size();
  const std::optional<int64_t> from = ReplaceAnySize(dice, subject, to);
  if (!from || dice.OneIn(2)) return;
  for (proto::OperatorDef* op : OperatorsOf(subject)) {
    for (proto::Argument& argument : *op->mutable_arg()) {
      if (argument.has_i() && argument.i() == *from) argument.set_i(to);
      std::ranges::replace(*argument.mutable_ints(), *from, to);
    }
  }
}

void EmptyAxisAndChangeArgument(Dice& dice, Case& subject) {
  if (ReplaceAnySize(dice, subject, 0)) ChangeArgument(dice, subject);
}

void ChangeElement(Dice& dice, Case& subject) {
  RewriteAny(dice, subject, [&](Tensor tensor) {
    if (tensor.count() == 0) return Tensor();
    Visit<kTensorTypes>(tensor.dtype(), [&]<typename T>() {
      const std::span<T> values = tensor.values<T>();
      T& element = dice.Pick(values);
      element = ElementFor(dice, element);
      if (dice.OneIn(5)) std::ranges::fill(values, T(element));
    });
    return tensor;
  });
}

void ChangeElementType(Dice& dice, Case& subject) {
  RewriteAny(dice, subject, [&](const Tensor& tensor) {
    const auto dtype = static_cast<DType>(dice.Below(static_cast<int>(DType::kObject)));
    Tensor result = Tensor::Empty(tensor.shape(), {dtype}).value();
    Visit<kTensorTypes>(dtype, [&]<typename T>() {
      for (T& element : result.values<T>()) {
        if constexpr (std::is_same_v<T, std::string>) {
          element = Cat(dice.Below(3));
        } else {
          element = static_cast<T>(static_cast<float>(dice.Below(3)));
        }
      }
    });
    return result;
  });
}

void ChangeByte(Dice& dice, std::string& bytes) {
  const auto byte = static_cast<char>(dice.Below(256));
  const int place = dice.Below(bytes.size() + 1);
  const int kind = place == std::ssize(bytes) ? 0 : dice.Below(8);
  if (kind == 0) {
    bytes.insert(place, 1, byte);
  } else if (kind <= 2) {
    bytes.erase(place, kind == 1 ? 1 : std::string::npos);
  } else {
    bytes[place] = kind < 5 ? byte : static_cast<char>(bytes[place] ^ 1 << dice.Below(8));
  }
}

}  // namespace doppio::fuzz
