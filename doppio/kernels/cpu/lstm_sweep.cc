// One sequence uses each recurrent weight once a step, so its time goes into reading them. This
// kernel reads little more than half.
//
// A step sweeps over the hidden units, a vector at a time. The units that it has passed already
// have their new state, so their weights are multiplied by the old state for this step and by the
// new one for the next. That step sweeps the other way, and needs just the weights that this one
// left out: the two triangles of the matrix take turns.

#include "doppio/kernels/lstm_sweep.h"

#include <algorithm>
#include <array>

#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/conv/panels.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/lstm_sweep.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

constexpr int kGates = 4;

// The weights into one vector of units: for each gate, a vector for each unit that feeds it.
struct UnitWeights {
  const float* first;
  int64_t gate_stride;
};

// Adds what units [begin, end) of each of `states` give to the gates in the same place of `sums`.
template <size_t kStates>
HWY_INLINE void AddFromUnits(UnitWeights weights, int64_t begin, int64_t end,
                             std::array<const float*, kStates> states, Vector (*sums)[kGates]) {
  for (int64_t unit = begin; unit < end; ++unit) {
    Vector w[kGates];
    DOPPIO_UNROLLED for (int gate = 0; gate < kGates; ++gate) {
      w[gate] = Whole::Load(weights.first + gate * weights.gate_stride + unit * kLanes);
    }
    asm volatile("" ::: "memory");  // Or GCC loads each weight once for each state.
    DOPPIO_UNROLLED for (size_t i = 0; i < kStates; ++i) {
      const Vector value = Splat(states[i][unit]);
      DOPPIO_UNROLLED for (int gate = 0; gate < kGates; ++gate) {
        sums[i][gate] = hn::MulAdd(value, w[gate], sums[i][gate]);
      }
    }
  }
}

// One thread's share of one step: the units [begin, end).
struct StepShare {
  const LstmSequence& sequence;
  const float* weights;
  float* carried;  // For each vector of units, the gates' sums that the step before has left.
  int64_t width;
  int64_t step;
  int64_t begin;
  int64_t end;
};

template <typename Lanes>
HWY_INLINE void UpdateUnits(const StepShare& share, int64_t first, Lanes lanes) {
  const auto& [sequence, all_weights, all_carried, width, step, begin, end] = share;
  const UnitWeights weights = {all_weights + first * width, RoundUp(width, kLanes) * width};
  float* const hidden = sequence.hidden.At(step);
  const std::array<const float*, 1> old = {sequence.HiddenBefore(step)};
  const std::array<const float*, 2> both = {old[0], hidden};
  float* const carried = all_carried + first * kGates;
  const int64_t last = std::min(first + kLanes, end);
  const bool ascends = step % 2 == 0;

  Vector sums[2][kGates];  // Of this step, and of the next.
  DOPPIO_UNROLLED for (int gate = 0; gate < kGates; ++gate) {
    sums[0][gate] = step > 0 ? Whole::Load(carried + gate * kLanes) : Splat(0);
    sums[1][gate] = Splat(0);
  }
  // Other threads' units, and these themselves, have no new state yet.
  AddFromUnits(weights, 0, begin, old, sums);
  if (ascends) AddFromUnits(weights, begin, first, both, sums);
  AddFromUnits(weights, first, step > 0 ? last : end, old, sums);
  if (!ascends) AddFromUnits(weights, last, end, both, sums);
  AddFromUnits(weights, end, width, old, sums);

  const LstmGates& given = sequence.from_input;
  HWY_ALIGN float gates[kGates][kLanes];
  DOPPIO_UNROLLED for (int gate = 0; gate < kGates; ++gate) {
    const int64_t at = gate * width + first;
    Vector sum = sums[0][gate];
    if (sequence.bias != nullptr) sum = hn::Add(sum, lanes.Load(sequence.bias + at));
    sum = hn::Add(sum, lanes.Load(given.values + step * sequence.input_stride + at));
    Whole::Store(sum, gates[gate]);
    Whole::Store(sums[1][gate], carried + gate * kLanes);
  }
  const Vector kept = Sigmoid(hn::Add(Whole::Load(gates[1]), Splat(given.forget_bias)));
  const Vector added =
      hn::Mul(Sigmoid(Whole::Load(gates[0])), Tanh(Whole::Load(gates[given.candidate])));
  const Vector cell = hn::MulAdd(kept, lanes.Load(sequence.CellBefore(step) + first), added);
  lanes.Store(cell, sequence.cell.At(step) + first);
  lanes.Store(hn::Mul(Sigmoid(Whole::Load(gates[given.output])), Tanh(cell)), hidden + first);
}

void SweepShare(const StepShare& share) {
  if (share.end - share.begin < share.width) {  // Other cores hold these lines.
    const float* const old_hidden = share.sequence.HiddenBefore(share.step);
    for (int64_t i = 0; i < share.width; i += kLineFloats) __builtin_prefetch(old_hidden + i);
    PrefetchForWriting(share.sequence.hidden.At(share.step) + share.begin, 1, 0,
                       share.end - share.begin);
  }
  const int64_t vectors = DivideRoundingUp(share.end - share.begin, kLanes);
  for (int64_t i = 0; i < vectors; ++i) {
    const int64_t first = share.begin + (share.step % 2 == 0 ? i : vectors - 1 - i) * kLanes;
    if (first + kLanes <= share.end) {
      UpdateUnits(share, first, Whole());
    } else {
      UpdateUnits(share, first, Part(share.end - first));
    }
  }
}

class TriangleSweep final : public LstmSweep {
 public:
  TriangleSweep(int64_t width, int64_t threads)
      : width_(width),
        packing_(std::make_shared<PanelPacking>(
            kGates, MatrixLayout{SplitAxis::Plain(width, 1), SplitAxis::Plain(width, width)},
            Panels(width, kLanes, 1))),
        parts_(std::clamp<int64_t>(packing_->floats() / kSmallestShare, 1, threads)) {}

  std::shared_ptr<const Packing> packing() const override { return packing_; }

  KernelStatus Run(Context& context, const void* packed_weights,
                   const LstmSequence& sequence) const override {
    context.NoteKernel("LSTM sweep");
    const int64_t vectors = packing_->panels().count();
    auto* const carried = context.Scratch<float>(vectors * kGates * kLanes);
    if (carried == nullptr) return KernelStatus::kOutOfMemory;
    for (int64_t step = 0; step < sequence.steps; ++step) {
      context.threads().Run(parts_, [&](int64_t part, int /*thread*/) {
        const auto [first, count] = EvenPart(vectors, parts_, part);
        if (count == 0) return;
        SweepShare({sequence, static_cast<const float*>(packed_weights), carried, width_, step,
                    first * kLanes, std::min((first + count) * kLanes, width_)});
      });
    }
    return KernelStatus::kOk;
  }

 private:
  // Threads meet after every step, which takes as long as reading a good part of this many weights.
  static constexpr int64_t kSmallestShare = 1 << 16;

  int64_t width_;
  std::shared_ptr<const PanelPacking> packing_;
  int64_t parts_;
};

KernelStatus PlanLstmSweep(Context& context, int64_t width, std::unique_ptr<LstmSweep>& kernel) {
  kernel = std::make_unique<TriangleSweep>(width, context.threads().size());
  return KernelStatus::kOk;
}

}  // namespace

void RegisterLstmSweep(KernelTable& table) { table.Add(plan_lstm_sweep, &PlanLstmSweep); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(LstmSweep)
#endif
