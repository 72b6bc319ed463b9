// The record of a chunk of floats. It holds them as they lie in memory, so they can go between a
// tensor and a file without passing through a message.

#ifndef DOPPIO_OPERATORS_IO_FLOAT_RECORD_H_
#define DOPPIO_OPERATORS_IO_FLOAT_RECORD_H_

#include <cstdint>
#include <optional>
#include <string>

#include "doppio/context/tensor_proto.h"
#include "doppio/proto/database.h"

namespace doppio {

namespace proto {
class BlobProto;
}  // namespace proto

struct FloatRecord {
  TensorChunk chunk;
  int64_t offset = 0;  // Of the first float, in the record's value.
};

// Describes the current record, unless it is small, of another kind, damaged or laid out in an
// unusual way. Protobuf is then to read all of it.
std::optional<FloatRecord> FindFloats(proto::Database& database);

struct FloatFrame {
  std::string before;
  std::string after;
};

// The bytes round `count` floats that make them the `float_data` of `message`, which has none.
FloatFrame FrameFloats(proto::BlobProto message, int64_t count);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_FLOAT_RECORD_H_
