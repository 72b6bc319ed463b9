// Which files a net may touch. Paths are resolved first, so neither `..` nor a link leads out.

#ifndef DOPPIO_OPERATORS_IO_FOLDER_POLICY_H_
#define DOPPIO_OPERATORS_IO_FOLDER_POLICY_H_

#include <string>

#include "doppio/base/status.h"
#include "doppio/operators/environment.h"

namespace doppio {

// The real path of a database that may be read. A relative path is looked for in the current
// folder, and then in each readable one.
absl::StatusOr<std::string> ResolveForReading(const std::string& path,
                                              const Environment& environment);

// The real path of a file that may be written: it is a minidb, or does not exist yet.
absl::StatusOr<std::string> ResolveForWriting(const std::string& path,
                                              const Environment& environment);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_FOLDER_POLICY_H_
