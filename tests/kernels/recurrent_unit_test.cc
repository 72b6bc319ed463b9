#include "doppio/kernels/recurrent_unit.h"

#include <cmath>

#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

DOPPIO_KERNEL_SUITE(RecurrentUnitKernel);

float GateOpening(float x) { return 1 / (1 + std::exp(-x)); }

TEST_P(RecurrentUnitKernel, MatchesPlainLoopsOnOddShapes) {
  for (int trial = 0; trial < 20; ++trial) {
    const int64_t batch = random().Between(1, 30);
    const int64_t width = random().Between(1, 70);
    const int64_t count = batch * width;
    const Guarded<int32_t> lengths = random().Integers<int32_t>(batch, 0, 5);
    const int32_t timestep = 2;
    const kernels::RecurrentStep step = {batch, width, lengths.data(), &timestep, trial % 2 == 0};
    const Guarded<float> lstm_gates = random().Floats(4 * count, -9, 9);
    const Guarded<float> gru_gates = random().Floats(3 * count, -9, 9);
    const Guarded<float> old_hidden = random().Floats(count);
    const Guarded<float> old_cell = random().Floats(count);

    std::vector<float> want_hidden(count);
    std::vector<float> want_cell(count);
    std::vector<float> want_gru(count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = i / width;
      const auto lstm = [&](int gate) { return lstm_gates[(4 * row + gate) * width + i % width]; };
      const auto gru = [&](int gate) { return gru_gates[(3 * row + gate) * width + i % width]; };
      if (timestep < lengths[row]) {
        want_cell[i] =
            GateOpening(lstm(1) + 1) * old_cell[i] + GateOpening(lstm(0)) * std::tanh(lstm(3));
        want_hidden[i] = GateOpening(lstm(2)) * std::tanh(want_cell[i]);
        want_gru[i] = std::lerp(std::tanh(gru(2)), old_hidden[i], GateOpening(gru(1)));
      } else if (!step.drop_states) {
        want_cell[i] = old_cell[i];
        want_hidden[i] = want_gru[i] = old_hidden[i];
      }
    }

    const Guarded<float> hidden(count);
    const Guarded<float> cell(count);
    ASSERT_EQ(kernels::lstm_unit(context(), step, {.values = lstm_gates.data(), .forget_bias = 1},
                                 old_hidden.data(), old_cell.data(), hidden.data(), cell.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(hidden, want_hidden)) << batch << "x" << width;
    ASSERT_TRUE(AllClose(cell, want_cell)) << batch << "x" << width;
    ASSERT_EQ(
        kernels::gru_unit(context(), step, gru_gates.data(), old_hidden.data(), hidden.data()),
        KernelStatus::kOk);
    ASSERT_TRUE(AllClose(hidden, want_gru)) << batch << "x" << width;
  }
}

}  // namespace
}  // namespace doppio
