#include "doppio/kernels/recurrent_unit.h"

#include "doppio/kernels/activation_functors.h"
#include "doppio/kernels/cuda/indexing.h"
#include "doppio/kernels/cuda/launch.h"
#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels::gpu {
namespace {

KernelStatus LstmUnit(Context& context, const RecurrentStep& step, const LstmGates& gates,
                      const float* old_hidden, const float* old_cell, float* hidden, float* cell) {
  const Divisor width(step.width);
  return ForEach(context, step.batch * step.width, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t row = i;
    const int64_t column = width.Peel(row);
    if (step.HasEnded(row)) {
      hidden[i] = step.drop_states ? 0 : old_hidden[i];
      cell[i] = step.drop_states ? 0 : old_cell[i];
      return;
    }
    const auto gate = [&](int which) {
      return gates.values[(4 * row + which) * step.width + column];
    };
    const float state = fn::Gate()(old_cell[i], gate(1) + gates.forget_bias) +
                        fn::Gate()(fn::Tanh()(gate(gates.candidate)), gate(0));
    cell[i] = state;
    hidden[i] = fn::Gate()(fn::Tanh()(state), gate(gates.output));
  });
}

KernelStatus GruUnit(Context& context, const RecurrentStep& step, const float* gates,
                     const float* old_hidden, float* hidden) {
  const Divisor width(step.width);
  return ForEach(context, step.batch * step.width, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t row = i;
    const int64_t column = width.Peel(row);
    if (step.HasEnded(row)) {
      hidden[i] = step.drop_states ? 0 : old_hidden[i];
      return;
    }
    const float update = fn::Sigmoid()(gates[(3 * row + 1) * step.width + column]);
    const float candidate = fn::Tanh()(gates[(3 * row + 2) * step.width + column]);
    hidden[i] = old_hidden[i] * update + candidate * (1 - update);
  });
}

}  // namespace

void RegisterRecurrentUnit(KernelTable& table) {
  table.Add(lstm_unit, &LstmUnit);
  table.Add(gru_unit, &GruUnit);
}

}  // namespace doppio::kernels::gpu
