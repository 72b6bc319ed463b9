// The element-wise part of one step of an LSTM or a GRU.

#ifndef DOPPIO_KERNELS_RECURRENT_UNIT_H_
#define DOPPIO_KERNELS_RECURRENT_UNIT_H_

#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// States are [batch, width]. A new state may have the memory of the old one.
struct RecurrentStep {
  // A sequence that has ended keeps its states, or with `drop_states` gets zeros.
  DOPPIO_HOST_DEVICE bool HasEnded(int64_t row) const {
    return lengths != nullptr && *timestep >= lengths[row];
  }

  int64_t batch = 0;
  int64_t width = 0;
  const int32_t* lengths = nullptr;  // Of the batch's sequences. Null if none ends.
  const int32_t* timestep = nullptr;
  bool drop_states = false;
};

struct LstmGates {
  const float* values = nullptr;  // [batch, 4, width]: input, forget, and then these two.
  int output = 2;
  int candidate = 3;
  float forget_bias = 0;
};

inline constexpr DispatchStub<KernelStatus(Context&, const RecurrentStep&, const LstmGates&,
                                           const float* old_hidden, const float* old_cell,
                                           float* hidden, float* cell)>
    lstm_unit{"lstm_unit"};

// `gates` is [batch, 3, width]: reset, which has been applied, update and candidate.
inline constexpr DispatchStub<KernelStatus(Context&, const RecurrentStep&, const float* gates,
                                           const float* old_hidden, float* hidden)>
    gru_unit{"gru_unit"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_RECURRENT_UNIT_H_
