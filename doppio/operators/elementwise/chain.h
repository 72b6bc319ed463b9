// The internal operator that stands for a run of float `PointwiseOperator`s, its members. Only the
// last member's output leaves it.

#ifndef DOPPIO_OPERATORS_ELEMENTWISE_CHAIN_H_
#define DOPPIO_OPERATORS_ELEMENTWISE_CHAIN_H_

#include <string_view>

namespace doppio::chain {

inline constexpr std::string_view kType = "ElementwiseChain";

// An argument with a net: the members, in order. Their blob names only serve messages.
inline constexpr std::string_view kMembers = "members";

// An argument with a number for each input of each member: one below 0 is the chain's input
// `~number`, and any other is the output of that member.
inline constexpr std::string_view kSources = "sources";

}  // namespace doppio::chain

#endif  // DOPPIO_OPERATORS_ELEMENTWISE_CHAIN_H_
