#include "doppio/operators/schema.h"

#include <algorithm>

#include "doppio/context/backend.h"

namespace doppio {
namespace {

absl::Status CheckCount(std::span<const Port> ports, size_t count, std::string_view noun) {
  const size_t least = std::ranges::count_if(ports, [](const Port& p) { return !p.is(kOptional); });
  const bool unbounded = !ports.empty() && ports.back().is(kRepeated);
  if (count >= least && (unbounded || count <= ports.size())) return absl::OkStatus();
  std::string range = Cat(least);
  if (unbounded) range += " or more";
  if (!unbounded && ports.size() > least) range += Cat(" to ", ports.size());
  std::string names;
  for (const Port& port : ports) names += Cat(names.empty() ? " (" : ", ", port.name);
  return Invalid("it takes ", range, " ", noun, range == "1" ? "" : "s", names,
                 names.empty() ? "" : ")", ", but has ", count);
}

}  // namespace

Schema::Schema(std::string_view name, std::string_view doc, Factory factory)
    : name_(name), doc_(doc), factory_(std::move(factory)) {}
Schema::~Schema() = default;

Schema& Schema::Input(std::string_view name, DTypeSet types, uint32_t flags) {
  inputs_.push_back({name, types, flags});
  return *this;
}

Schema& Schema::Output(std::string_view name, uint32_t flags) {
  outputs_.push_back({name, {}, flags});
  return *this;
}

Schema& Schema::Is(uint32_t traits) {
  traits_ |= traits;
  return *this;
}

Schema& Schema::Calls(KernelId stub) {
  stubs_.push_back(stub);
  return *this;
}

Schema& Schema::Capturing(CaptureFinder finder) {
  capture_finder_ = finder;
  return *this;
}

bool Schema::RunsOn(DeviceType type) const {
  if (type == DeviceType::kCpu) return true;
  BackendRegistry& backends = BackendRegistry::Global();
  if (stubs_.empty()) return is(kView) && backends.HasBackend(type);
  return std::ranges::all_of(stubs_, [&](KernelId id) { return backends.HasKernel(type, id); });
}

const Port& Schema::input(int index) const {
  return inputs_[std::min<size_t>(index, inputs_.size() - 1)];
}

absl::StatusOr<std::unique_ptr<Operator>> Schema::Create(const OperatorDefinition& definition,
                                                         const Environment& environment) const {
  DOPPIO_RETURN_IF_ERROR(CheckCount(inputs_, definition.inputs.size(), "input"));
  DOPPIO_RETURN_IF_ERROR(CheckCount(outputs_, definition.outputs.size(), "output"));
  Arguments arguments(definition, environment);
  std::unique_ptr<Operator> made = factory_(arguments);
  DOPPIO_RETURN_IF_ERROR(arguments.status());
  return made;
}

absl::Status Schema::CheckInputs(Inputs inputs) const {
  for (int index = 0; index < inputs.size(); ++index) {
    const Port& port = input(index);
    const Tensor& tensor = inputs[index];
    DOPPIO_REQUIRE(!port.is(kQuantized) || tensor.quantization(), "input ", index, " (", port.name,
                   ") must be an Int8 blob, but is ", tensor.spec());
    DOPPIO_REQUIRE(port.types.contains(tensor.dtype()), "input ", index, " (", port.name,
                   ") must be ", port.types, ", but is ", tensor.dtype());
    DOPPIO_REQUIRE(!port.is(kSameType) || tensor.dtype() == inputs[0].dtype(), "input ", index,
                   " (", port.name, ") is ", tensor.dtype(), ", but input 0 is ",
                   inputs[0].dtype());
  }
  return absl::OkStatus();
}

std::vector<Arguments::Use> Schema::ArgumentsRead(const OperatorDefinition& definition) const {
  std::vector<Arguments::Use> uses;
  const Environment environment;
  Arguments arguments(definition, environment, &uses);
  factory_(arguments);
  return uses;
}

}  // namespace doppio
