#include "doppio/context/dtype.h"

#include <bit>

namespace doppio {

std::string_view ToString(DType dtype) {
  constexpr std::string_view kNames[] = {"float32", "float64", "float16", "int8",  "uint8",
                                         "int16",   "uint16",  "int32",   "int64", "bool",
                                         "string",  "object",  "nothing"};
  return kNames[static_cast<size_t>(dtype)];
}

std::string ToString(DTypeSet set) {
  std::string out;
  while (set.bits != 0) {
    const auto dtype = static_cast<DType>(std::countr_zero(set.bits));
    set.bits &= set.bits - 1;
    if (!out.empty()) out += set.bits == 0 ? " or " : ", ";
    out += ToString(dtype);
  }
  return out;
}

}  // namespace doppio
