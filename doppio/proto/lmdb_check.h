// liblmdb trusts every offset in a file, so a damaged one would crash it.

#ifndef DOPPIO_PROTO_LMDB_CHECK_H_
#define DOPPIO_PROTO_LMDB_CHECK_H_

#include "doppio/base/status.h"
#include "doppio/proto/input_file.h"

namespace doppio::proto {

// Checks all that a walk through the records of the main table relies on.
absl::Status CheckLmdbPages(const InputFile& file);

}  // namespace doppio::proto

#endif  // DOPPIO_PROTO_LMDB_CHECK_H_
