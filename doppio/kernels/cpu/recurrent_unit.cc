#include "doppio/kernels/recurrent_unit.h"

#include <algorithm>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/recurrent_unit.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kGateCost = 8;  // In simple element operations.

void EndSequence(const RecurrentStep& step, const float* old_state, float* state) {
  if (step.drop_states) {
    std::fill_n(state, step.width, 0.0F);
  } else if (state != old_state) {
    std::copy_n(old_state, step.width, state);
  }
}

void LstmRow(int64_t width, const LstmGates& gates, const float* row_gates, const float* old_cell,
             float* hidden, float* cell) {
  const float* const forget_gate = row_gates + width;
  const float* const output_gate = row_gates + gates.output * width;
  const float* const candidate = row_gates + gates.candidate * width;
  const Vector forget_bias = Splat(gates.forget_bias);
  // In one loop the second Tanh would wait for the first, and too few iterations would overlap.
  ForEachVector(width, [&](int64_t i, auto lanes) {
    const Vector kept = Sigmoid(hn::Add(lanes.Load(forget_gate + i), forget_bias));
    const Vector added =
        hn::Mul(Sigmoid(lanes.Load(row_gates + i)), Tanh(lanes.Load(candidate + i)));
    lanes.Store(hn::MulAdd(kept, lanes.Load(old_cell + i), added), cell + i);
  });
  ForEachVector(width, [&](int64_t i, auto lanes) {
    lanes.Store(hn::Mul(Sigmoid(lanes.Load(output_gate + i)), Tanh(lanes.Load(cell + i))),
                hidden + i);
  });
}

KernelStatus LstmUnit(Context& context, const RecurrentStep& step, const LstmGates& gates,
                      const float* old_hidden, const float* old_cell, float* hidden, float* cell) {
  if (step.width == 0) return KernelStatus::kOk;
  const int64_t cost = 5 * kGateCost * step.width;
  context.threads().ParallelFor(step.batch, cost, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t at = row * step.width;
      if (step.HasEnded(row)) {
        EndSequence(step, old_hidden + at, hidden + at);
        EndSequence(step, old_cell + at, cell + at);
      } else {
        LstmRow(step.width, gates, gates.values + 4 * at, old_cell + at, hidden + at, cell + at);
      }
    }
  });
  return KernelStatus::kOk;
}

void GruRow(int64_t width, const float* gates, const float* old_hidden, float* hidden) {
  ForEachVector(width, [&](int64_t i, auto lanes) {
    const Vector update = Sigmoid(lanes.Load(gates + width + i));
    const Vector added =
        hn::Mul(Tanh(lanes.Load(gates + 2 * width + i)), hn::Sub(Splat(1), update));
    lanes.Store(hn::MulAdd(lanes.Load(old_hidden + i), update, added), hidden + i);
  });
}

KernelStatus GruUnit(Context& context, const RecurrentStep& step, const float* gates,
                     const float* old_hidden, float* hidden) {
  if (step.width == 0) return KernelStatus::kOk;
  const int64_t cost = 2 * kGateCost * step.width;
  context.threads().ParallelFor(step.batch, cost, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t at = row * step.width;
      if (step.HasEnded(row)) {
        EndSequence(step, old_hidden + at, hidden + at);
      } else {
        GruRow(step.width, gates + 3 * at, old_hidden + at, hidden + at);
      }
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterRecurrentUnit(KernelTable& table) {
  table.Add(lstm_unit, &LstmUnit);
  table.Add(gru_unit, &GruUnit);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(RecurrentUnit)
#endif
