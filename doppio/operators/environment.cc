#include "doppio/operators/environment.h"

#include <cstdio>

#include "doppio/base/text.h"

namespace doppio {

void PrintToStandardError(std::string_view line) {
  std::fputs(Cat("doppio: ", line, "\n").c_str(), stderr);
}

}  // namespace doppio
