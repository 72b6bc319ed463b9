// Making and passing on errors.

#ifndef DOPPIO_BASE_STATUS_H_
#define DOPPIO_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "doppio/base/text.h"

namespace doppio {

[[gnu::cold]] absl::Status MakeError(absl::StatusCode code, std::initializer_list<Piece> pieces);

// An error whose message is the parts, joined as by `Cat`.
template <typename... Parts>
absl::Status Error(absl::StatusCode code, const Parts&... parts) {
  return MakeError(code, {Piece(parts)...});
}

// The usual error: a file, net or input is not what it must be.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return Error(absl::StatusCode::kInvalidArgument, parts...);
}

// `status` with "<parts>: " before its message. Success stays success.
template <typename... Parts>
absl::Status Annotate(const absl::Status& status, const Parts&... parts) {
  return status.ok() ? status : Error(status.code(), parts..., ": ", status.message());
}

}  // namespace doppio

// Returns Invalid(...) unless `condition` holds. The message is only built on failure.
#define DOPPIO_REQUIRE(condition, ...)       \
  do {                                       \
    if (!(condition)) [[unlikely]]           \
      return ::doppio::Invalid(__VA_ARGS__); \
  } while (false)

#define DOPPIO_RETURN_IF_ERROR(...)                                                     \
  do {                                                                                  \
    if (::absl::Status doppio_status = (__VA_ARGS__); !doppio_status.ok()) [[unlikely]] \
      return doppio_status;                                                             \
  } while (false)

// DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
#define DOPPIO_ASSIGN_OR_RETURN(target, ...) \
  DOPPIO_ASSIGN_OR_RETURN_VIA(DOPPIO_JOIN(doppio_result_, __LINE__), target, __VA_ARGS__)

#define DOPPIO_ASSIGN_OR_RETURN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                           \
  if (!result.ok()) [[unlikely]]                         \
    return std::move(result).status();                   \
  target = *std::move(result)
#define DOPPIO_JOIN(a, b) DOPPIO_JOIN_EXPANDED(a, b)
#define DOPPIO_JOIN_EXPANDED(a, b) a##b

#endif  // DOPPIO_BASE_STATUS_H_
