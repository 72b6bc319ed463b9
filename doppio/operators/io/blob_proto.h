// Blobs that are stored in one record: all but plain tensors.

#ifndef DOPPIO_OPERATORS_IO_BLOB_PROTO_H_
#define DOPPIO_OPERATORS_IO_BLOB_PROTO_H_

#include "doppio/base/status.h"
#include "doppio/context/tensor.h"

namespace doppio {

namespace proto {
class BlobProto;
}  // namespace proto

absl::StatusOr<Tensor> DecodeWholeBlob(const proto::BlobProto& message);

// `blob` is an Int8 blob or holds an object.
absl::Status EncodeWholeBlob(const Tensor& blob, proto::BlobProto& message);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_BLOB_PROTO_H_
