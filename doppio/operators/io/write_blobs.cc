#include "doppio/operators/io/write_blobs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "doppio/base/integers.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/operators/io/blob_proto.h"
#include "doppio/operators/io/float_record.h"
#include "doppio/proto/blob.pb.h"
#include "doppio/proto/minidb.h"

namespace doppio {
namespace {

// Fewer take less time to copy than two more calls to the system.
constexpr int64_t kFewestFloatsWrittenApart = 4096;

absl::StatusOr<std::string> RecordHead(std::string_view key, size_t bytes) {
  DOPPIO_REQUIRE(bytes < std::numeric_limits<int32_t>::max(), "no record of a minidb has 2 GiB");
  return proto::MinidbRecordHead(key, bytes);
}

absl::Status AddRecord(std::string_view key, const proto::BlobProto& message, DraftFile& file) {
  DOPPIO_ASSIGN_OR_RETURN(std::string record, RecordHead(key, message.ByteSizeLong()));
  message.AppendToString(&record);
  return file.Append(record);
}

absl::Status AddFloatRecord(std::string_view key, const proto::BlobProto& message,
                            std::span<const float> floats, DraftFile& file) {
  const auto [before, after] = FrameFloats(message, std::ssize(floats));
  DOPPIO_ASSIGN_OR_RETURN(const std::string head,
                          RecordHead(key, before.size() + floats.size_bytes() + after.size()));
  DOPPIO_RETURN_IF_ERROR(file.Append(head + before));
  DOPPIO_RETURN_IF_ERROR(
      file.Append({reinterpret_cast<const char*>(floats.data()), floats.size_bytes()}));
  return file.Append(after);
}

// Halves round away from zero, as in Caffe2.
void ShortenToBfloat16(proto::TensorProto& chunk) {
  constexpr uint32_t kQuietNan = 0x7fc0;
  std::string& bytes = *chunk.mutable_raw_data();
  for (const float value : chunk.float_data()) {
    const uint32_t upper =
        std::isnan(value) ? kQuietNan : (std::bit_cast<uint32_t>(value) + 0x8000) >> 16;
    bytes += {static_cast<char>(upper), static_cast<char>(upper >> 8)};
  }
  chunk.clear_float_data();
  chunk.set_data_format(proto::TensorProto::FMT_BFLOAT16);
}

}  // namespace

absl::Status AppendBlobRecords(const std::string& name, const Tensor& blob, BlobFormat format,
                               DraftFile& file) {
  proto::BlobProto message;
  message.set_name(name);
  if (blob.quantization() || !kTensorTypes.contains(blob.dtype())) {
    DOPPIO_RETURN_IF_ERROR(EncodeWholeBlob(blob, message));
    return AddRecord(name, message, file);
  }
  message.set_type(std::string(proto::kTensorBlob));
  proto::TensorProto& chunk = *message.mutable_tensor();
  const auto [chunk_elements, bfloat16] = format;
  const int64_t chunks = std::max<int64_t>(DivideRoundingUp(blob.count(), chunk_elements), 1);
  for (int64_t i = 0; i < chunks; ++i) {
    const int64_t begin = i * chunk_elements;
    const int64_t end = begin + std::min(chunk_elements, blob.count() - begin);
    chunk.Clear();
    chunk.set_name(name);
    chunk.mutable_segment()->set_begin(begin);
    chunk.mutable_segment()->set_end(end);
    const std::string key = Cat(name, proto::kChunkMark, i);
    if (blob.dtype() == DType::kFloat && !bfloat16 && end - begin >= kFewestFloatsWrittenApart) {
      DOPPIO_RETURN_IF_ERROR(EncodeChunk(blob, {begin, begin}, chunk));
      DOPPIO_RETURN_IF_ERROR(
          AddFloatRecord(key, message, blob.values<float>().subspan(begin, end - begin), file));
      continue;
    }
    DOPPIO_RETURN_IF_ERROR(EncodeChunk(blob, {begin, end}, chunk));
    if (bfloat16 && blob.dtype() == DType::kFloat) ShortenToBfloat16(chunk);
    DOPPIO_RETURN_IF_ERROR(AddRecord(key, message, file));
  }
  return absl::OkStatus();
}

}  // namespace doppio
