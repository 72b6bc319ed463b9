// The regular expressions by which Save's options pick blobs. Those of the C and C++ libraries can
// take exponential time or overflow the stack, and a net is untrusted.

#ifndef DOPPIO_OPERATORS_IO_NAME_PATTERN_H_
#define DOPPIO_OPERATORS_IO_NAME_PATTERN_H_

#include <string_view>

#include "doppio/base/status.h"

namespace doppio {

// Whether all of `name` matches. `pattern` may have `.`, `*`, `+`, `?`, `|` and escaped
// punctuation.
absl::StatusOr<bool> MatchesPattern(std::string_view name, std::string_view pattern);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_NAME_PATTERN_H_
