#include "doppio/operators/io/float_record.h"

#include <array>
#include <bit>
#include <memory>
#include <string_view>

#include "doppio/proto/blob.pb.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace doppio {
namespace {

static_assert(std::endian::native == std::endian::little, "floats are copied as they are stored");

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr int kTensorField = proto::BlobProto::kTensorFieldNumber;
constexpr int kFloatsField = proto::TensorProto::kFloatDataFieldNumber;
constexpr int64_t kStoredFloatBytes = sizeof(float);

// Names and a shape come before the floats.
constexpr int kMostBytesBeforeFloats = 2048;

// Offsets in a record.
struct FieldPlace {
  int64_t tag;
  int64_t begin;
  int64_t end;
};

uint32_t TagOf(int field) {
  return WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

// Stops at the field's content, which must be over by `limit`.
std::optional<FieldPlace> EnterField(CodedInputStream& in, int field, int64_t limit) {
  while (true) {
    const int start = in.CurrentPosition();
    const uint32_t tag = in.ReadTag();
    if (tag == TagOf(field)) {
      int bytes = 0;
      if (!in.ReadVarintSizeAsInt(&bytes) || bytes > limit - in.CurrentPosition()) return {};
      return FieldPlace{start, in.CurrentPosition(), int64_t{in.CurrentPosition()} + bytes};
    }
    if (!WireFormatLite::SkipField(&in, tag)) return {};
  }
}

// Parsing a message piece by piece gives the same as parsing it at once.
bool MergePart(proto::Database& database, int64_t begin, int64_t end,
               google::protobuf::MessageLite& message) {
  const absl::StatusOr<std::string_view> part = database.ValuePart(begin, end - begin);
  return part.ok() && message.MergeFromString(std::string(*part));
}

bool ExpectsFloatData(const proto::BlobProto& message) {
  const proto::TensorProto& tensor = message.tensor();
  return message.type() == proto::kTensorBlob && tensor.data_type() == proto::TensorProto::FLOAT &&
         tensor.float_data().empty() && !tensor.has_raw_data() && !tensor.has_byte_data();
}

std::string FieldHead(int field, uint64_t bytes) {
  std::array<uint8_t, 16> head;
  uint8_t* const length = CodedOutputStream::WriteTagToArray(TagOf(field), head.data());
  return {head.data(), CodedOutputStream::WriteVarint64ToArray(bytes, length)};
}

}  // namespace

std::optional<FloatRecord> FindFloats(proto::Database& database) {
  const int64_t size = database.value_bytes();
  if (size <= kMostBytesBeforeFloats) return {};
  const absl::StatusOr<std::string_view> head = database.ValuePart(0, kMostBytesBeforeFloats);
  if (!head.ok()) return {};
  CodedInputStream in(reinterpret_cast<const uint8_t*>(head->data()), kMostBytesBeforeFloats);
  const std::optional<FieldPlace> tensor = EnterField(in, kTensorField, size);
  if (!tensor) return {};
  const std::optional<FieldPlace> floats = EnterField(in, kFloatsField, tensor->end);
  if (!floats) return {};

  proto::BlobProto message;
  if (!MergePart(database, 0, tensor->tag, message) ||
      !MergePart(database, tensor->begin, floats->tag, *message.mutable_tensor()) ||
      !MergePart(database, floats->end, tensor->end, *message.mutable_tensor()) ||
      !MergePart(database, tensor->end, size, message) || !ExpectsFloatData(message)) {
    return {};
  }
  const absl::StatusOr<TensorChunk> chunk = DescribeBareChunk(message.tensor());
  if (!chunk.ok()) return {};
  const int64_t count = chunk->range.end - chunk->range.begin;
  if (count * kStoredFloatBytes != floats->end - floats->begin) return {};
  return FloatRecord{*chunk, floats->begin};
}

// The fields come in the order of their numbers, as protobuf writes them.
FloatFrame FrameFloats(proto::BlobProto message, int64_t count) {
  const std::unique_ptr<proto::TensorProto> rest(message.release_tensor());
  proto::TensorProto start;
  start.mutable_dims()->Swap(rest->mutable_dims());
  start.set_data_type(proto::TensorProto::FLOAT);
  rest->clear_data_type();

  const int64_t bytes = count * kStoredFloatBytes;
  const std::string before = start.SerializeAsString() + FieldHead(kFloatsField, bytes);
  const std::string after = rest->SerializeAsString();
  const std::string head = FieldHead(kTensorField, before.size() + bytes + after.size());
  return {Cat(message.SerializeAsString(), head, before), after};
}

}  // namespace doppio
