// Element types, sets of them, and the step from a run-time type to a C++ one.

#ifndef DOPPIO_CONTEXT_DTYPE_H_
#define DOPPIO_CONTEXT_DTYPE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "doppio/context/half.h"

namespace doppio {

// A blob's value that is no array, such as a vocabulary. It is the one element of a `kObject`
// tensor. Threads may share an object, so one that changes guards itself.
class Object {
 public:
  virtual ~Object() = default;
  virtual std::string_view kind() const = 0;  // For messages: "string index".
};
using ObjectPtr = std::shared_ptr<Object>;

enum class DType : uint8_t {
  kFloat,
  kDouble,
  kHalf,
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kInt64,
  kBool,
  kString,
  kObject,
  kUndefined,  // Of a blob that holds nothing.
};

namespace dtype_internal {

// In the order of `DType`.
using CppTypes = std::tuple<float, double, Half, int8_t, uint8_t, int16_t, uint16_t, int32_t,
                            int64_t, bool, std::string, ObjectPtr>;
inline constexpr size_t kCount = std::tuple_size_v<CppTypes>;

template <typename T, size_t kIndex = 0>
constexpr DType Find() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<kIndex, CppTypes>>) {
    return static_cast<DType>(kIndex);
  } else {
    return Find<T, kIndex + 1>();
  }
}

}  // namespace dtype_internal

template <typename T>
inline constexpr DType kDTypeOf = dtype_internal::Find<std::remove_cv_t<T>>();

std::string_view ToString(DType dtype);  // NumPy's names: "float32".

constexpr size_t ElementBytes(DType dtype) {
  constexpr size_t kBytes[] = {4, 8, 2, 1, 1, 2, 2, 4, 8, 1, sizeof(std::string), sizeof(ObjectPtr),
                               0};
  return kBytes[static_cast<size_t>(dtype)];
}

// Whether elements are just their bytes. The others live on the host only.
constexpr bool IsPlain(DType dtype) { return dtype < DType::kString; }

struct DTypeSet {
  constexpr DTypeSet() = default;
  constexpr DTypeSet(DType dtype)  // NOLINT(google-explicit-constructor)
      : bits(1U << static_cast<int>(dtype)) {}
  constexpr bool contains(DType dtype) const { return (bits & DTypeSet(dtype).bits) != 0; }

  uint32_t bits = 0;
};

constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
  a.bits |= b.bits;
  return a;
}
constexpr DTypeSet operator|(DType a, DType b) { return DTypeSet(a) | DTypeSet(b); }

std::string ToString(DTypeSet set);  // "int32 or int64"

inline constexpr DTypeSet kIndexTypes = DType::kInt32 | DType::kInt64;
inline constexpr DTypeSet kRealTypes = DType::kFloat | DType::kDouble;
// What Caffe2's arithmetic operators take.
inline constexpr DTypeSet kNumberTypes = kIndexTypes | kRealTypes;
inline constexpr DTypeSet kPlainTypes = kNumberTypes | DType::kHalf | DType::kInt8 | DType::kUInt8 |
                                        DType::kInt16 | DType::kUInt16 | DType::kBool;
inline constexpr DTypeSet kTensorTypes = kPlainTypes | DType::kString;

// Calls `visitor` with the C++ type of `dtype`, which must be in `kSet`:
//
//   return Visit<kIndexTypes>(in[1].dtype(), [&]<typename Index>() { return Lookup<Index>(...); });
template <DTypeSet kSet, size_t kIndex = 0, typename Visitor>
decltype(auto) Visit(DType dtype, Visitor&& visitor) {
  static_assert(kIndex < dtype_internal::kCount);
  if constexpr (!kSet.contains(static_cast<DType>(kIndex))) {
    return Visit<kSet, kIndex + 1>(dtype, visitor);
  } else {
    if constexpr (kSet.bits >> (kIndex + 1) != 0) {
      if (dtype != static_cast<DType>(kIndex)) return Visit<kSet, kIndex + 1>(dtype, visitor);
    }
    return visitor.template operator()<std::tuple_element_t<kIndex, dtype_internal::CppTypes>>();
  }
}

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_DTYPE_H_
