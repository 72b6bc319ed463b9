// Caffe2's own database format: one record after another, with no header, index or end mark.

#ifndef DOPPIO_PROTO_MINIDB_H_
#define DOPPIO_PROTO_MINIDB_H_

#include <memory>
#include <string>
#include <string_view>

#include "doppio/proto/database.h"
#include "doppio/proto/input_file.h"

namespace doppio::proto {

// `head` is as much of the file's start as has been read.
std::unique_ptr<Database> MinidbInFile(InputFile file, std::string head);
// `content` outlives the database.
std::unique_ptr<Database> MinidbInMemory(std::string_view content);

// Whether the file is nothing but well-formed records.
bool IsWholeMinidb(const std::string& path);

// The bytes of one record that precede its value. The key is not empty, and neither has 2 GiB.
std::string MinidbRecordHead(std::string_view key, size_t value_bytes);

}  // namespace doppio::proto

#endif  // DOPPIO_PROTO_MINIDB_H_
