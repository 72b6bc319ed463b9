// LMDB databases, read through liblmdb.

#ifndef DOPPIO_PROTO_LMDB_H_
#define DOPPIO_PROTO_LMDB_H_

#include <memory>
#include <string>

#include "doppio/proto/database.h"

namespace doppio::proto {

// `path` is the data file. Nothing is written, not even a lock.
absl::StatusOr<std::unique_ptr<Database>> OpenLmdb(const std::string& path);

}  // namespace doppio::proto

#endif  // DOPPIO_PROTO_LMDB_H_
