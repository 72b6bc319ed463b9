// RecurrentNetwork runs a net once for each step of a sequence.
//
// Each state is a tensor [steps, batch, width] that starts with its initial value. A link shows the
// net a window of a state or of an input, which moves on with every step, so the net reads and
// writes the states in place. An alias makes the end of a state an output.

#include <algorithm>
#include <map>
#include <set>

#include "doppio/graph/control/control_operator.h"
#include "doppio/graph/control/register.h"
#include "doppio/graph/control/step_window.h"
#include "doppio/kernels/fill.h"
#include "doppio/kernels/strided_copy.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

char* BytesOf(const Tensor& tensor) { return static_cast<char*>(tensor.storage()->data()); }

// A state, or an input that is linked or aliased.
struct Sequence {
  std::string name;
  int input = 0;  // The sequence itself, or a state's initial value.
  bool is_state = false;
  InnerBlob* blob = nullptr;
  TensorSpec spec;
  std::shared_ptr<Storage> storage;  // Of a state.
};

struct Link {
  const Sequence* sequence;
  int64_t offset;
  int64_t steps;
  InnerBlob* blob;
  StepWindow window;
};

struct Alias {
  const Sequence* sequence;
  int64_t offset;
  int output;
};

class RecurrentNetwork final : public ControlOperator {
 public:
  static Captures FindCaptures(Arguments& args) {
    Captures captures = {.reads = BlobsUsedBy(RequiredNet(args, "step_net"), args).reads};
    for (const std::string_view list : {"link_external", "alias_src"}) {
      std::ranges::copy(args.Strings(list), std::back_inserter(captures.reads));
    }
    const std::string timestep = args.String("timestep", "timestep");
    KeepNewNames(captures.reads, {&timestep, 1});
    KeepNewNames(captures.reads, args.definition().inputs);
    KeepNewNames(captures.reads, args.Strings("recurrent_states"));
    KeepNewNames(captures.reads, args.Strings("link_internal"));
    std::ranges::copy(args.Strings("alias_dst"), std::back_inserter(captures.writes));
    KeepNewNames(captures.writes, args.definition().outputs);
    return captures;
  }

  explicit RecurrentNetwork(Arguments& args)
      : timestep_blob_(&Blob(args.String("timestep", "timestep"))),
        max_steps_(args.environment().max_loop_iterations) {
    const Captures captures = FindCaptures(args);
    const std::vector<std::string> inputs = AllInputs(args, captures);
    for (int i = 0; i < std::ssize(inputs); ++i) {
      Import(i, inputs[i]);
      sequences_[inputs[i]] = {.name = inputs[i], .input = i, .blob = &Blob(inputs[i])};
    }
    ReadStates(args);
    sequences_.erase(args.String("timestep", "timestep"));  // That name is taken.
    timestep_blob_->is_rewritten = true;
    const std::vector<std::string> results = ReadLinks(args);
    ReadAliases(args, AllOutputs(args, captures));
    step_net_ = AddNet(args, "step_net", RequiredNet(args, "step_net"), results);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() >= 2, "the input must start with the axes [steps, batch]");
    steps_ = in[0].size(0);
    for (auto& [name, sequence] : sequences_) {
      sequence.spec = in[sequence.input];
      if (sequence.is_state) DOPPIO_RETURN_IF_ERROR(ReshapeState(in[0].size(1), sequence));
    }
    for (Link& link : links_) DOPPIO_RETURN_IF_ERROR(ReshapeLink(link));
    for (const Alias& alias : aliases_) {
      DOPPIO_ASSIGN_OR_RETURN(out[alias.output], AliasSpec(alias));
    }
    knows_result_shapes_ = false;
    return absl::OkStatus();
  }

 private:
  void ReadStates(Arguments& args) {
    const std::span<const std::string> names = args.Strings("recurrent_states");
    const std::span<const int64_t> inputs = args.Ints("initial_recurrent_state_ids");
    if (!args.Require(names.size() == inputs.size(), "it has ", names.size(),
                      " recurrent_states, but ", inputs.size(), " initial_recurrent_state_ids")) {
      return;
    }
    for (size_t i = 0; i < names.size(); ++i) {
      args.Require(inputs[i] >= 0 && inputs[i] < args.input_count(), "state ", Quote(names[i]),
                   " starts from input ", inputs[i], ", but there are ", args.input_count());
      sequences_[names[i]] = {.name = names[i],
                              .input = static_cast<int>(inputs[i]),
                              .is_state = true,
                              .blob = &Blob(names[i])};
      Blob(names[i]).is_rewritten = true;
    }
  }

  // Returns the blobs that are windows of states.
  std::vector<std::string> ReadLinks(Arguments& args) {
    const std::span<const std::string> inner = args.Strings("link_internal");
    const std::span<const std::string> outer = args.Strings("link_external");
    const std::span<const int64_t> offsets = args.Ints("link_offset");
    const std::span<const int64_t> windows = args.Ints("link_window");
    std::vector<std::string> results;
    if (!args.Require(outer.size() == inner.size() && offsets.size() == inner.size() &&
                          (windows.empty() || windows.size() == inner.size()),
                      "its link_ arguments differ in length")) {
      return results;
    }
    std::set<std::string_view> linked;
    for (size_t i = 0; i < inner.size(); ++i) {
      const Sequence* sequence = FindSequence(args, outer[i]);
      if (sequence == nullptr) break;
      args.Require(linked.insert(inner[i]).second && &Blob(inner[i]) != timestep_blob_ &&
                       !sequences_.contains(inner[i]),
                   "the link ", Quote(inner[i]), " has the name of another blob");
      links_.push_back({sequence, offsets[i], windows.empty() ? 1 : windows[i], &Blob(inner[i])});
      if (sequence->is_state) results.push_back(inner[i]);
    }
    return results;
  }

  void ReadAliases(Arguments& args, std::span<const std::string> outputs) {
    const std::span<const std::string> sources = args.Strings("alias_src");
    const std::span<const std::string> targets = args.Strings("alias_dst");
    const std::span<const int64_t> offsets = args.Ints("alias_offset");
    if (!args.Require(targets.size() == sources.size() && offsets.size() == sources.size(),
                      "its alias_ arguments differ in length")) {
      return;
    }
    std::map<std::string_view, size_t> last_alias;
    for (size_t i = 0; i < targets.size(); ++i) last_alias[targets[i]] = i;
    for (int output = 0; output < std::ssize(outputs); ++output) {
      const auto found = last_alias.find(outputs[output]);
      if (found == last_alias.end()) continue;
      const size_t i = found->second;
      aliases_.push_back({FindSequence(args, sources[i]), offsets[i], output});
    }
  }

  const Sequence* FindSequence(Arguments& args, const std::string& name) const {
    const auto found = sequences_.find(name);
    const bool exists = found != sequences_.end();
    args.Require(exists, Quote(name), " is neither a state nor a blob of the outer net");
    return exists ? &found->second : nullptr;
  }

  // An initial value is [width] for the whole batch, [batch, width] or [steps, batch, width].
  absl::Status ReshapeState(int64_t batch, Sequence& state) const {
    const TensorSpec initial = state.spec;
    const int rank = initial.rank();
    DOPPIO_REQUIRE(initial.dtype() == DType::kFloat && rank >= 1 && rank <= 3 &&
                       (rank == 1 || initial.size(rank - 2) == batch),
                   "state ", Quote(state.name), " cannot start as ", initial, " for a batch of ",
                   batch);
    const int64_t initial_steps = rank == 3 ? initial.size(0) : 1;
    state.spec = initial.WithShape({initial_steps + steps_, batch, initial.shape().back()});
    return state.spec.shape().Validate();
  }

  static absl::Status CheckSequence(const Sequence& sequence) {
    DOPPIO_REQUIRE(IsPlain(sequence.spec.dtype()) && sequence.spec.rank() > 0, Quote(sequence.name),
                   " must be a sequence of numbers, but is ", sequence.spec);
    return absl::OkStatus();
  }

  absl::Status ReshapeLink(Link& link) const {
    DOPPIO_RETURN_IF_ERROR(CheckSequence(*link.sequence));
    Shape shape = link.sequence->spec.shape();
    const int64_t end = SaturatingAdd(SaturatingAdd(link.offset, link.steps), steps_ - 1);
    DOPPIO_REQUIRE(link.offset >= 0 && link.steps > 0 && (steps_ == 0 || end <= shape[0]),
                   "a window of ", link.steps, " at offset ", link.offset, " leaves ",
                   Quote(link.sequence->name), ", which is ", shape, ", within ", steps_, " steps");
    shape[0] = link.steps;
    link.window.Reshape(link.sequence->spec.WithShape(std::move(shape)));
    return absl::OkStatus();
  }

  static absl::StatusOr<TensorSpec> AliasSpec(const Alias& alias) {
    DOPPIO_RETURN_IF_ERROR(CheckSequence(*alias.sequence));
    Shape shape = alias.sequence->spec.shape();
    DOPPIO_REQUIRE(alias.offset >= -shape[0] && alias.offset <= shape[0], "the alias offset ",
                   alias.offset, " is outside ", Quote(alias.sequence->name), ", which is ", shape);
    shape[0] = alias.offset < 0 ? -alias.offset : shape[0] - alias.offset;
    return alias.sequence->spec.WithShape(std::move(shape));
  }

  absl::Status RunNets(Context& context, Inputs in, Outputs out) override {
    for (auto& [name, sequence] : sequences_) {
      if (sequence.is_state)
        DOPPIO_RETURN_IF_ERROR(StartState(context, in[sequence.input], sequence));
    }
    if (!timestep_.defined()) {
      DOPPIO_ASSIGN_OR_RETURN(timestep_, Tensor::Empty({1}, {DType::kInt32, context.device()}));
    }
    const LoopGuard guard(max_steps_);
    for (int64_t step = 0; step < steps_; ++step) {
      DOPPIO_RETURN_IF_ERROR(guard.CountIteration());
      DOPPIO_RETURN_IF_ERROR(Annotate(RunStep(context, step), "at step ", step));
    }
    for (const auto& [sequence, offset, output] : aliases_) {
      const Tensor& source = sequence->blob->tensor;
      const size_t bytes = out[output].bytes();
      const char* end = BytesOf(source) + source.bytes();
      DOPPIO_RETURN_IF_ERROR(AsStatus(context.CopyBytes(end - bytes, BytesOf(out[output]), bytes)));
    }
    return absl::OkStatus();
  }

  static absl::Status StartState(Context& context, const Tensor& initial, Sequence& state) {
    if (!state.storage) state.storage = std::make_shared<Storage>(context.device());
    DOPPIO_RETURN_IF_ERROR(state.storage->Reserve(DType::kFloat, state.spec.count()));
    Tensor& tensor = state.blob->tensor = Tensor(state.spec, state.storage);
    if (tensor.count() == 0) return absl::OkStatus();
    kernels::StridedView start;
    start.Append(initial.rank() == 1 ? tensor.size(1) : 1, 0).Append(initial.count(), 1);
    auto* first = tensor.data<float>();
    DOPPIO_RETURN_IF_ERROR(
        AsStatus(kernels::copy_strided(context, start, sizeof(float), initial.raw_data(), first)));
    return AsStatus(kernels::fill(context, kernels::FillValue::Of(0.0F),
                                  tensor.count() - start.count, first + start.count));
  }

  absl::Status RunStep(Context& context, int64_t step) {
    const auto number = kernels::FillValue::Of(static_cast<int32_t>(step));
    DOPPIO_RETURN_IF_ERROR(AsStatus(kernels::fill(context, number, 1, timestep_.raw_data())));
    timestep_blob_->tensor = timestep_;
    for (Link& link : links_) {
      link.window.MoveTo(link.sequence->blob->tensor, step + link.offset);
      link.blob->tensor = link.window.tensor();
      if (!knows_result_shapes_) link.blob->destination = {};
    }
    DOPPIO_RETURN_IF_ERROR(step_net_->Run(context));
    return knows_result_shapes_ ? absl::OkStatus() : LearnResultShapes(context);
  }

  // The net may give a state's elements another shape than their window has. Once that is known,
  // it computes them in place.
  absl::Status LearnResultShapes(Context& context) {
    DOPPIO_RETURN_IF_ERROR(AsStatus(context.Synchronize()));  // `CopyFrom` would overtake its work.
    for (const Link& link : links_) {
      const Tensor& result = link.blob->tensor;
      Tensor window = link.window.tensor();
      if (!link.sequence->is_state || result.storage() == window.storage()) continue;
      DOPPIO_RETURN_IF_ERROR(
          Annotate(window.CopyFrom(result), "state ", Quote(link.sequence->name)));
      link.blob->destination = Tensor(result.spec(), window.storage());
    }
    knows_result_shapes_ = true;
    return absl::OkStatus();
  }

  InnerBlob* timestep_blob_;
  int64_t max_steps_;
  std::map<std::string, Sequence> sequences_;
  std::vector<Link> links_;
  std::vector<Alias> aliases_;
  SubNet* step_net_ = nullptr;
  Tensor timestep_;
  int64_t steps_ = 0;
  bool knows_result_shapes_ = false;
};

}  // namespace

void RegisterRecurrentNetwork(OperatorRegistry& registry) {
  registry
      .Add<RecurrentNetwork>("RecurrentNetwork",
                             "Runs `step_net` once for each step of a sequence, carrying states.")
      .Input("sequence", DType::kFloat)
      .Input("states_and_weights", kTensorTypes | DType::kObject,
             kOptional | kRepeated | kParameter)
      .Output("aliases")
      .Output("more_aliases_then_scratch", kRepeated)
      .Is(kRandom)  // As any operator within may be.
      .Calls(kernels::copy_strided)
      .Calls(kernels::fill)
      .Capturing(&CapturesFor<RecurrentNetwork>);
}

}  // namespace doppio
