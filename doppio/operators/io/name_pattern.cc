#include "doppio/operators/io/name_pattern.h"

#include <vector>

#include "absl/strings/ascii.h"

namespace doppio {

absl::StatusOr<bool> MatchesPattern(std::string_view name, std::string_view pattern) {
  std::string_view rest = pattern;
  const auto take = [&](char wanted) {
    const bool found = rest.starts_with(wanted);
    if (found) rest.remove_prefix(1);
    return found;
  };
  bool matched = false;
  do {
    // For each length, whether so much of the name matches this alternative so far.
    std::vector<bool> reached(name.size() + 1);
    reached[0] = true;
    while (!rest.empty() && rest[0] != '|') {
      const bool escaped = take('\\');
      DOPPIO_REQUIRE(!rest.empty() && (escaped ? absl::ascii_ispunct(rest[0])
                                               : rest.find_first_of("()[]{}^$*+?") != 0),
                     "the pattern ", Quote(pattern), " has more than names and . * + ? |");
      const char symbol = rest[0];
      rest.remove_prefix(1);
      const bool any_number = take('*');
      const bool repeats = any_number || take('+');
      const bool optional = any_number || (!repeats && take('?'));
      std::vector<bool> next(reached.size());
      for (size_t length = 0; length < next.size(); ++length) {
        const bool fits = length > 0 && (name[length - 1] == symbol || (symbol == '.' && !escaped));
        next[length] = (optional && reached[length]) ||
                       (fits && (reached[length - 1] || (repeats && next[length - 1])));
      }
      reached = std::move(next);
    }
    matched |= reached.back();
  } while (take('|'));
  return matched;
}

}  // namespace doppio
