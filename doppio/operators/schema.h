// What the executor, the passes and the docs know of an operator type.

#ifndef DOPPIO_OPERATORS_SCHEMA_H_
#define DOPPIO_OPERATORS_SCHEMA_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "doppio/context/kernel_table.h"
#include "doppio/operators/operator.h"

namespace doppio {

enum PortFlag : uint32_t {
  // It may be absent, and then so are all after it.
  kOptional = 1 << 0,
  // It is the last, and stands for one or more blobs (with `kOptional`: any number).
  kRepeated = 1 << 1,
  // It has the element type of the first input.
  kSameType = 1 << 2,
  // It is an Int8 blob: it has a scale and a zero point.
  kQuantized = 1 << 3,
  // It is normally learned or fixed, so a value for it in the init net is no placeholder.
  kParameter = 1 << 4,
  // If it is a `Weight`, the operator gets at it through that alone: in `Run` it has no elements.
  kPacked = 1 << 5,
  // `Reshape` reads its elements, and so is called before every run.
  kSetsShape = 1 << 6,
  // Its elements are never read.
  kSpecOnly = 1 << 7,
  // The first output may be given its memory, if they have the same type and element count.
  kInPlace = 1 << 8,
  // The operator touches its elements itself, so they are on the host wherever it runs.
  kOnHost = 1 << 9,
};

enum Trait : uint32_t {
  // The first output is the first input's elements, so the two may share memory.
  kView = 1 << 0,
  // Sizes depend on the data. `Reshape` is called before every run, and gives each output's type
  // and rank as far as it can, with size 0 where that is unknown. `Run` resizes the outputs.
  kDynamic = 1 << 1,
  // It matters apart from its outputs, or changes an object: it runs whenever its inputs exist.
  kSideEffect = 1 << 2,
  // Equal inputs may give different outputs.
  kRandom = 1 << 3,
  // The output also shows later in-place writes to the input.
  kAlias = 1 << 4,
  // Its one output's elements depend only on the inputs' elements at the same place, after NumPy's
  // broadcasting, or Caffe2's old kind if the argument `broadcast` is set. Any layout will do.
  kElementwise = 1 << 5,
  // The `order` argument, by default NCHW, gives the layout of the first input and the first output
  // and of nothing else. So a pass may switch it.
  kHasOrder = 1 << 6,
  // Only passes make it. No net can name it.
  kInternal = 1 << 7,
};

struct Port {
  bool is(PortFlag flag) const { return (flags & flag) != 0; }

  std::string_view name;
  DTypeSet types;  // Of an input.
  uint32_t flags = 0;
};

// Blobs that an operator uses without listing them. They follow its own inputs and outputs, in
// this order.
struct Captures {
  std::vector<std::string> reads;
  std::vector<std::string> optional_reads;  // Undefined tensors where there is no such blob.
  std::vector<std::string> writes;
};

// All text given to a schema outlives it: use literals.
class Schema {
 public:
  using Factory = std::function<std::unique_ptr<Operator>(Arguments&)>;
  using CaptureFinder = absl::StatusOr<Captures> (*)(const OperatorDefinition&, const Environment&);

  Schema(std::string_view name, std::string_view doc, Factory factory);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;
  ~Schema();

  Schema& Input(std::string_view name, DTypeSet types, uint32_t flags = 0);
  Schema& Output(std::string_view name, uint32_t flags = 0);
  Schema& Is(uint32_t traits);
  // The operator computes through this stub, so it runs on each device that has all of its stubs.
  // One that names none touches elements itself, and runs on the CPU, unless it is a view.
  Schema& Calls(KernelId stub);
  Schema& Capturing(CaptureFinder finder);

  std::string_view name() const { return name_; }
  std::string_view doc() const { return doc_; }
  bool is(Trait trait) const { return (traits_ & trait) != 0; }
  std::span<const Port> inputs() const { return inputs_; }
  std::span<const Port> outputs() const { return outputs_; }
  CaptureFinder capture_finder() const { return capture_finder_; }
  bool RunsOn(DeviceType type) const;

  // The port of a listed input.
  const Port& input(int index) const;

  // Checks the number of blobs and the arguments, and makes the operator.
  absl::StatusOr<std::unique_ptr<Operator>> Create(const OperatorDefinition& definition,
                                                   const Environment& environment) const;
  // Checks the element types of the listed inputs.
  absl::Status CheckInputs(Inputs inputs) const;

  // The arguments that the operator reads when it is given `definition`, valid or not.
  std::vector<Arguments::Use> ArgumentsRead(const OperatorDefinition& definition) const;

 private:
  std::string_view name_;
  std::string_view doc_;
  Factory factory_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<KernelId> stubs_;
  uint32_t traits_ = 0;
  CaptureFinder capture_finder_ = nullptr;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_SCHEMA_H_
