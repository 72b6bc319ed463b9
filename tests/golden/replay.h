// The ways in which a recorded case is run.

#ifndef TESTS_GOLDEN_REPLAY_H_
#define TESTS_GOLDEN_REPLAY_H_

#include <cstdint>

#include "doppio/base/status.h"
#include "tests/golden/recorded_case.h"

namespace doppio::golden {

enum class Route : uint8_t {
  kOptimized,
  kAsWritten,
  kAsWeights,  // Optimized, with the inputs after the first stored in the model.
  kWorkspace,
};

// Fails unless Doppio does what Caffe2 did. Unless the case keeps state, it is run again, and once
// more after other values and after the inputs of `other`, so that anything stale shows.
absl::Status Replay(const RecordedCase& recorded, const RecordedCase& other, Route route,
                    Device device);

}  // namespace doppio::golden

#endif  // TESTS_GOLDEN_REPLAY_H_
