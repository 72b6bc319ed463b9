// Tensors as Caffe2's files hold them.

#ifndef DOPPIO_CONTEXT_TENSOR_PROTO_H_
#define DOPPIO_CONTEXT_TENSOR_PROTO_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "doppio/base/status.h"
#include "doppio/context/tensor.h"

namespace doppio {

namespace proto {
class TensorProto;
}  // namespace proto

// The type that a number or a name of Caffe2's `TensorProto.DataType` stands for, or `kUndefined`.
DType DTypeOfCode(int64_t code);
DType DTypeNamed(const std::string& name);

// A CPU tensor from a message that holds all of it.
absl::StatusOr<Tensor> FromProto(const proto::TensorProto& message);

// A TensorProto has no place for an object, nor for an Int8 blob's scale and zero point.
absl::StatusOr<proto::TensorProto> ToProto(const Tensor& tensor);

// Files that hold one `TensorProtos`. Writing is atomic.
absl::StatusOr<std::vector<NamedTensor>> ReadTensorsFile(const std::string& path);
absl::Status WriteTensorsFile(const std::string& path, std::span<const NamedTensor> tensors);

// The rest is for tensors that are stored in chunks.

// Elements [begin, end) of a flattened tensor.
struct ElementRange {
  int64_t begin = 0;
  int64_t end = 0;
};

struct TensorChunk {
  TensorSpec whole;
  ElementRange range;
};

// Says what `message` holds, having checked that all of that is there.
absl::StatusOr<TensorChunk> DescribeChunk(const proto::TensorProto& message);
// The same without that check, for a message whose elements are read apart.
absl::StatusOr<TensorChunk> DescribeBareChunk(const proto::TensorProto& message);

// Copies the elements that `DescribeChunk` found into their place in `whole`, a CPU tensor.
void DecodeChunk(const proto::TensorProto& message, ElementRange range, Tensor& whole);

// Describes the CPU tensor `whole` in `message`, and adds the elements in `range`.
absl::Status EncodeChunk(const Tensor& whole, ElementRange range, proto::TensorProto& message);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_TENSOR_PROTO_H_
