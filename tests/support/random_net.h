// Random image nets, made of the patterns that the passes look for and of near misses.

#ifndef DOPPIO_TESTS_SUPPORT_RANDOM_NET_H_
#define DOPPIO_TESTS_SUPPORT_RANDOM_NET_H_

#include <cstdint>
#include <string>
#include <vector>

#include "doppio/graph/model.h"

namespace doppio {

// Its input "x" is [any, `kRandomNetChannels`, any, any].
inline constexpr int64_t kRandomNetChannels = 5;

struct RandomNet {
  std::vector<OperatorDefinition> operators;
  std::vector<NamedTensor> weights;
  std::vector<std::string> outputs;
};

RandomNet MakeRandomNet(uint64_t seed);

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_RANDOM_NET_H_
