// Whole files. Errors name the path and the cause.

#ifndef DOPPIO_BASE_FILE_H_
#define DOPPIO_BASE_FILE_H_

#include <span>
#include <string>
#include <string_view>

#include "doppio/base/status.h"

namespace doppio {

absl::StatusOr<std::string> ReadFile(const std::string& path);

// Writes the pieces one after another. `path` ends up with all of them, or stays as it was.
absl::Status WriteFileAtomically(const std::string& path, std::span<const std::string_view> pieces);

inline absl::Status WriteFileAtomically(const std::string& path, std::string_view content) {
  return WriteFileAtomically(path, {&content, 1});
}

}  // namespace doppio

#endif  // DOPPIO_BASE_FILE_H_
