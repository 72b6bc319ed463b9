// A chain of operators that each thread takes through its own rows, a band at a time. What passes
// between them stays in that core's cache, and the threads meet only at the end.

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "doppio/base/platform.h"
#include "doppio/context/backend.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "doppio/context/weight.h"
#include "doppio/operators/band.h"
#include "doppio/operators/convolution/band_schedule.h"
#include "doppio/operators/convolution/register.h"
#include "doppio/operators/fused.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// A tensor as the bands see it.
struct RowLayout {
  static RowLayout Of(const Shape& shape, bool is_matrix) {
    if (is_matrix) return {1, shape.Count(0, shape.rank() - 1), shape.back()};
    return {shape[0], shape[1], shape.CountFrom(2)};
  }

  int64_t images;
  int64_t height;
  int64_t line;
};

struct BandStage {
  const Schema* schema;
  std::unique_ptr<Operator> op;
  const BandOperator* bands;
  int first_input;             // The chain's input that is the stage's second one.
  std::vector<Tensor> inputs;  // Only constants have elements.
  std::vector<const Tensor*> input_pointers;
  std::vector<Weight*> weights;
  TensorSpec output;
  RowLayout from;
  RowLayout to;
};

// One thread's share of the rows, with all that it needs to compute them.
class BandLane {
 public:
  // Its kernels use `shared`, or if that is null, only the calling thread.
  absl::Status Prepare(std::span<const BandStage> stages, std::vector<BandStep> steps,
                       Context* shared) {
    if (shared == nullptr && !own_context_) {
      DOPPIO_ASSIGN_OR_RETURN(own_context_, CreateContext(Device{}, {.threads = 1}));
    }
    context_ = shared != nullptr ? shared : own_context_.get();
    steps_ = std::move(steps);
    kinds_.clear();
    bands_.clear();
    starts_.assign(stages.size(), 0);
    for (const BandStep& step : steps_) {
      const BandStage& stage = stages[step.stage];
      DOPPIO_ASSIGN_OR_RETURN(bands_.emplace_back(), BandFor(stage, step));
      const int64_t floats = (step.kept_rows + step.down.output) * stage.to.line;
      starts_[step.stage] = std::max(starts_[step.stage], RoundUp(floats, kAlignment));
    }
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), int64_t{0});
    return absl::OkStatus();
  }

  int64_t buffer_floats() const { return starts_.back(); }

  absl::Status Run(ThreadPool& threads, std::span<const BandStage> stages, const float* x, float* y,
                   float* buffers) {
    for (size_t i = 0; i < steps_.size() && !threads.ShouldStop(); ++i) {
      const BandStep& step = steps_[i];
      const BandStage& stage = stages[step.stage];
      const int64_t line = stage.to.line;
      const int64_t offset = (step.image * stage.to.height + step.output_row) * line;
      const float* from = step.stage > 0 ? buffers + starts_[step.stage - 1]
                                         : x + step.image * stage.from.height * stage.from.line;
      float* to = y + offset;
      if (&stage != &stages.back()) {
        float* buffer = buffers + starts_[step.stage];
        to = buffer + step.kept_rows * line;
        if (to != buffer)
          std::memmove(buffer, buffer + step.kept_from * line, (to - buffer) * sizeof(float));
      }
      DOPPIO_RETURN_IF_ERROR((*bands_[i])(*context_, Inputs(stage.input_pointers),
                                          from + step.input_row * stage.from.line, to, offset));
    }
    return absl::OkStatus();
  }

  absl::Status status;  // Of the last run.

 private:
  static constexpr int64_t kAlignment = kCacheLineBytes / sizeof(float);

  struct Kind {
    int stage;
    kernels::WindowAxis down;
    Band band;
  };

  absl::StatusOr<const Band*> BandFor(const BandStage& stage, const BandStep& step) {
    for (const Kind& kind : kinds_) {
      if (kind.stage == step.stage && kind.down == step.down) return &kind.band;
    }
    DOPPIO_ASSIGN_OR_RETURN(Band band,
                            stage.bands->PrepareBand(*context_, stage.weights, step.down));
    return &kinds_.emplace_back(Kind{step.stage, step.down, std::move(band)}).band;
  }

  std::unique_ptr<Context> own_context_;
  Context* context_ = nullptr;
  std::vector<BandStep> steps_;
  std::deque<Kind> kinds_;
  std::vector<const Band*> bands_;  // For each step.
  std::vector<int64_t> starts_;     // Of each stage's buffer.
};

bool IsFullyConnected(const OperatorDefinition& member) {
  return member.type == fused::kFC || member.type == fused::kFCTransposed;
}

class BandedChain final : public Operator {
 public:
  BandedChain(Arguments& args, const OperatorRegistry* registry) {
    const Argument* members = args.Raw(fused::kMembers, "net");
    if (!args.Require(members != nullptr && members->net, "it has no members")) return;
    int next_input = 1;
    for (const OperatorDefinition& definition : members->net->operators) {
      BandStage& stage = stages_.emplace_back(BandStage{registry->Find(definition.type)});
      auto made = stage.schema->Create(definition, args.environment());
      args.Fail(made.status());
      if (!made.ok()) return;
      stage.op = *std::move(made);
      stage.bands = dynamic_cast<const BandOperator*>(stage.op.get());
      stage.first_input = next_input;
      stage.inputs.resize(definition.inputs.size());
      if (stages_.size() == 1) of_matrices_ = IsFullyConnected(definition);
      next_input += static_cast<int>(definition.inputs.size()) - 1;
    }
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    TensorSpec image = in[0];
    downs_.clear();
    for (BandStage& stage : stages_) {
      stage.input_pointers.clear();
      for (int i = 0; Tensor & input : stage.inputs) {
        input = Tensor(i == 0 ? image : in[stage.first_input + i - 1], nullptr);
        stage.input_pointers.push_back(&input);
        ++i;
      }
      DOPPIO_RETURN_IF_ERROR(stage.op->Reshape({Inputs(stage.input_pointers), *stage.schema},
                                               OutputSpecs({&stage.output, 1})));
      stage.from = RowLayout::Of(image.shape(), of_matrices_);
      stage.to = RowLayout::Of(stage.output.shape(), of_matrices_);
      kernels::WindowAxis& down = downs_.emplace_back(stage.bands->Down());
      down.input = stage.from.height;
      down.output = stage.to.height;
      DOPPIO_REQUIRE(of_matrices_ || AlwaysReachesInput(down), "a window misses the image");
      image = stage.output;
    }
    out[0] = image;
    return absl::OkStatus();
  }

  absl::Status Prepare(Context& context, Weights weights) override {
    for (BandStage& stage : stages_) {
      stage.weights.assign(1, nullptr);
      for (int i = 1; i < std::ssize(stage.inputs); ++i) {
        Weight* weight = stage.weights.emplace_back(weights[stage.first_input + i - 1]);
        if (weight == nullptr || stage.schema->input(i).is(kPacked)) continue;
        DOPPIO_ASSIGN_OR_RETURN(stage.inputs[i], weight->Original());
      }
    }
    const RowLayout& result = stages_.back().to;
    const int64_t rows = result.line > 0 ? result.images * result.height : 0;
    // Neighbors both compute an image's rows round their border, and both read all the weights.
    const int64_t fewest_rows = of_matrices_ ? 16 : 3;
    const int64_t threads = context.threads().size();
    const int64_t lanes = std::min(DivideRoundingUp(rows, fewest_rows), threads);
    goes_by_layers_ = lanes > 0 && 2 * lanes <= threads;
    if (goes_by_layers_) return PrepareLayers(context, rows);

    lanes_.resize(lanes);
    buffer_floats_ = 0;
    for (int64_t i = 0; i < lanes; ++i) {
      DOPPIO_RETURN_IF_ERROR(lanes_[i].Prepare(
          stages_, ScheduleBands(downs_, rows * i / lanes, rows * (i + 1) / lanes, BandRows(rows)),
          /*shared=*/nullptr));
      buffer_floats_ = std::max(buffer_floats_, lanes_[i].buffer_floats());
    }
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    context.NoteKernel("bands");
    for (BandStage& stage : stages_) {
      for (int i = 1; i < std::ssize(stage.inputs); ++i) {
        if (stage.weights[i] == nullptr) stage.input_pointers[i] = &in[stage.first_input + i - 1];
      }
    }
    const auto* x = in[0].data<float>();
    auto* y = out[0].data<float>();
    ThreadPool& threads = context.threads();
    if (goes_by_layers_) return lanes_[0].Run(threads, stages_, x, y, layers_.data<float>());

    const auto buffers = CpuContext::Of(context).ScratchForEachThread(buffer_floats_ + 1);
    if (buffers.first == nullptr) return KernelError(KernelStatus::kOutOfMemory);
    threads.Run(std::ssize(lanes_), [&](int64_t index, int thread) {
      BandLane& lane = lanes_[index];
      lane.status = lane.Run(threads, stages_, x, y, buffers.For(thread));
    });
    for (const BandLane& lane : lanes_) DOPPIO_RETURN_IF_ERROR(lane.status);
    return absl::OkStatus();
  }

 private:
  // With too few rows to go round, the threads share each kernel instead.
  absl::Status PrepareLayers(Context& context, int64_t rows) {
    lanes_.resize(1);
    DOPPIO_RETURN_IF_ERROR(
        lanes_[0].Prepare(stages_, ScheduleBands(downs_, 0, rows, rows), &context));
    DOPPIO_ASSIGN_OR_RETURN(
        layers_, Tensor::Empty(TensorSpec({lanes_[0].buffer_floats()}, DType::kFloat), Device{}));
    return absl::OkStatus();
  }

  static bool AlwaysReachesInput(const kernels::WindowAxis& down) {
    return down.input > 0 && down.pad_begin <= (down.kernel - 1) * down.dilation &&
           (down.output - 1) * down.stride - down.pad_begin < down.input;
  }

  // Of the result, so that the bands of all stages fill part of the second-level cache.
  int64_t BandRows(int64_t rows) const {
    double floats = 0;
    for (const BandStage& stage : stages_) floats += static_cast<double>(stage.output.count());
    const double row_bytes = floats * sizeof(float) / static_cast<double>(rows);
    constexpr double kShare = 0.6;
    return 1 +
           static_cast<int64_t>(kShare * static_cast<double>(CpuCacheSizes().level2) / row_bytes);
  }

  bool of_matrices_ = false;
  std::vector<BandStage> stages_;
  std::vector<kernels::WindowAxis> downs_;
  std::deque<BandLane> lanes_;
  int64_t buffer_floats_ = 0;
  bool goes_by_layers_ = false;
  Tensor layers_;
};

}  // namespace

void RegisterBandedChain(OperatorRegistry& registry) {
  registry
      .Add<BandedChain>(fused::kBandedChain,
                        "Operators on images or matrices, a few rows at a time.", &registry)
      .Input("inputs", DType::kFloat | DType::kUndefined, kRepeated | kPacked)
      .Output("Y")
      .Is(kInternal);
}

}  // namespace doppio
