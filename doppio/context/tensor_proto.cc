#include "doppio/context/tensor_proto.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "absl/strings/ascii.h"
#include "doppio/base/file.h"
#include "doppio/proto/file_kind.h"
#include "doppio/proto/tensor.pb.h"

namespace doppio {
namespace {

using proto::TensorProto;

struct TypeCode {
  TensorProto::DataType code;
  DType dtype;
};

constexpr TypeCode kTypeCodes[] = {
    {TensorProto::FLOAT, DType::kFloat},   {TensorProto::DOUBLE, DType::kDouble},
    {TensorProto::FLOAT16, DType::kHalf},  {TensorProto::INT8, DType::kInt8},
    {TensorProto::UINT8, DType::kUInt8},   {TensorProto::INT16, DType::kInt16},
    {TensorProto::UINT16, DType::kUInt16}, {TensorProto::INT32, DType::kInt32},
    {TensorProto::INT64, DType::kInt64},   {TensorProto::BOOL, DType::kBool},
    {TensorProto::STRING, DType::kString},
};

bool IsBfloat16(const TensorProto& message) {
  return message.data_format() == TensorProto::FMT_BFLOAT16;
}

// The elements' bytes, or null if a repeated field has them.
const std::string* RawElements(const TensorProto& message) {
  if (message.data_type() == TensorProto::STRING) return nullptr;
  if (message.has_raw_data()) return &message.raw_data();
  return message.has_byte_data() ? &message.byte_data() : nullptr;
}

template <typename T>
const auto& RepeatedElements(const TensorProto& message) {
  if constexpr (std::is_same_v<T, float>) {
    return message.float_data();
  } else if constexpr (std::is_same_v<T, double>) {
    return message.double_data();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return message.int64_data();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return message.string_data();
  } else {
    return message.int32_data();
  }
}

template <typename T>
void AddElements(std::span<const T> values, TensorProto& message) {
  if constexpr (std::is_same_v<T, float>) {
    message.mutable_float_data()->Add(values.begin(), values.end());
  } else if constexpr (std::is_same_v<T, double>) {
    message.mutable_double_data()->Add(values.begin(), values.end());
  } else if constexpr (std::is_same_v<T, int64_t>) {
    message.mutable_int64_data()->Add(values.begin(), values.end());
  } else if constexpr (std::is_same_v<T, std::string>) {
    for (const std::string& value : values) message.add_string_data(value);
  } else if constexpr (std::is_same_v<T, Half>) {
    for (const Half value : values) message.add_int32_data(value.bits());
  } else {
    message.mutable_int32_data()->Add(values.begin(), values.end());
  }
}

absl::Status CheckElementCount(const TensorProto& message, DType dtype, int64_t count) {
  if (const std::string* raw = RawElements(message)) {
    const size_t needed = count * (IsBfloat16(message) ? 2 : ElementBytes(dtype));
    DOPPIO_REQUIRE(raw->size() == needed, "it has ", raw->size(), " bytes of ", needed);
    return absl::OkStatus();
  }
  const int stored =
      Visit<kTensorTypes>(dtype, [&]<typename T>() { return RepeatedElements<T>(message).size(); });
  DOPPIO_REQUIRE(stored == count, "it has ", stored, " elements of ", count);
  return absl::OkStatus();
}

void DecodeRaw(const std::string& raw, bool bfloat16, int64_t begin, Tensor& whole) {
  if (bfloat16) {
    float* const to = whole.data<float>() + begin;
    for (size_t i = 0; i < raw.size() / 2; ++i) {
      uint16_t upper = 0;
      std::memcpy(&upper, &raw[2 * i], sizeof(upper));
      to[i] = std::bit_cast<float>(uint32_t{upper} << 16);
    }
  } else if (whole.dtype() == DType::kBool) {
    std::ranges::transform(raw, whole.data<bool>() + begin, [](char byte) { return byte != 0; });
  } else {
    raw.copy(static_cast<char*>(whole.raw_data()) + begin * ElementBytes(whole.dtype()),
             raw.size());
  }
}

}  // namespace

DType DTypeOfCode(int64_t code) {
  const auto* const type = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  return type != std::end(kTypeCodes) ? type->dtype : DType::kUndefined;
}

DType DTypeNamed(const std::string& name) {
  TensorProto::DataType code = TensorProto::UNDEFINED;
  TensorProto::DataType_Parse(absl::AsciiStrToUpper(name), &code);
  return DTypeOfCode(code);
}

absl::StatusOr<TensorChunk> DescribeBareChunk(const TensorProto& message) {
  const bool is_bytes = message.data_type() == TensorProto::BYTE;  // Only files have this code.
  const DType dtype = is_bytes ? DType::kUInt8 : DTypeOfCode(message.data_type());
  DOPPIO_REQUIRE(dtype != DType::kUndefined, "its element type, ",
                 TensorProto::DataType_Name(message.data_type()), ", is not supported");
  DOPPIO_REQUIRE(message.data_format() == TensorProto::FMT_PROTOBUF ||
                     (IsBfloat16(message) && dtype == DType::kFloat),
                 "its data format, ", message.data_format(), ", is not known for ", dtype);
  Shape shape(std::span<const int64_t>(message.dims().data(), message.dims_size()));
  DOPPIO_RETURN_IF_ERROR(shape.Validate());

  TensorChunk chunk = {.whole = TensorSpec(std::move(shape), dtype)};
  const int64_t count = chunk.whole.count();
  chunk.range = message.has_segment()
                    ? ElementRange{message.segment().begin(), message.segment().end()}
                    : ElementRange{0, count};
  const auto [begin, end] = chunk.range;
  DOPPIO_REQUIRE(0 <= begin && begin <= end && end <= count, "its elements ", begin, " to ", end,
                 " are not within ", chunk.whole);
  return chunk;
}

absl::StatusOr<TensorChunk> DescribeChunk(const TensorProto& message) {
  DOPPIO_ASSIGN_OR_RETURN(TensorChunk chunk, DescribeBareChunk(message));
  const int64_t count = chunk.range.end - chunk.range.begin;
  DOPPIO_RETURN_IF_ERROR(
      Annotate(CheckElementCount(message, chunk.whole.dtype(), count), "as ", chunk.whole));
  return chunk;
}

void DecodeChunk(const TensorProto& message, ElementRange range, Tensor& whole) {
  if (const std::string* raw = RawElements(message)) {
    DecodeRaw(*raw, IsBfloat16(message), range.begin, whole);
    return;
  }
  Visit<kTensorTypes>(whole.dtype(), [&]<typename T>() {
    const auto& stored = RepeatedElements<T>(message);
    T* const to = whole.data<T>() + range.begin;
    if constexpr (std::is_same_v<T, Half>) {
      std::transform(stored.begin(), stored.end(), to, &Half::FromBits);
    } else {
      std::copy(stored.begin(), stored.end(), to);
    }
  });
}

absl::Status EncodeChunk(const Tensor& whole, ElementRange range, TensorProto& message) {
  const auto* const type = std::ranges::find(kTypeCodes, whole.dtype(), &TypeCode::dtype);
  DOPPIO_REQUIRE(type != std::end(kTypeCodes), "it holds ",
                 whole.defined() ? "an object" : "nothing", ", not a tensor");
  const int64_t count = range.end - range.begin;
  DOPPIO_REQUIRE(count < std::numeric_limits<int>::max() / 2, count,
                 " elements are too many for one protobuf message");
  message.mutable_dims()->Add(whole.shape().begin(), whole.shape().end());
  message.set_data_type(type->code);
  Visit<kTensorTypes>(whole.dtype(), [&]<typename T>() {
    AddElements(whole.values<T>().subspan(range.begin, count), message);
  });
  return absl::OkStatus();
}

absl::StatusOr<Tensor> FromProto(const TensorProto& message) {
  DOPPIO_ASSIGN_OR_RETURN(const TensorChunk chunk, DescribeChunk(message));
  DOPPIO_REQUIRE(chunk.range.end - chunk.range.begin == chunk.whole.count(),
                 "it is only a chunk of ", chunk.whole);
  DOPPIO_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Empty(chunk.whole, Device{}));
  DecodeChunk(message, chunk.range, tensor);
  return tensor;
}

absl::StatusOr<TensorProto> ToProto(const Tensor& tensor) {
  DOPPIO_ASSIGN_OR_RETURN(const Tensor on_host,
                          tensor.device().is_cpu() ? tensor : tensor.CopyTo(Device{}));
  TensorProto message;
  DOPPIO_RETURN_IF_ERROR(EncodeChunk(on_host, {0, tensor.count()}, message));
  return message;
}

absl::StatusOr<std::vector<NamedTensor>> ReadTensorsFile(const std::string& path) {
  DOPPIO_ASSIGN_OR_RETURN(const std::string content, ReadFile(path));
  proto::TensorProtos messages;
  // Most other messages parse as well, but then leave fields over.
  if (!messages.ParseFromString(content) || !messages.unknown_fields().empty()) {
    DOPPIO_RETURN_IF_ERROR(proto::IdentifyContent(content, Quote(path)).status());
    return Invalid(
        Quote(path),
        " is not a list of tensors (a TensorProtos message), or is damaged or cut short");
  }
  std::vector<NamedTensor> tensors;
  for (const TensorProto& message : messages.protos()) {
    absl::StatusOr<Tensor> tensor = FromProto(message);
    DOPPIO_RETURN_IF_ERROR(
        Annotate(tensor.status(), Quote(path), ", tensor ", Quote(message.name())));
    tensors.push_back({message.name(), *std::move(tensor)});
  }
  return tensors;
}

absl::Status WriteTensorsFile(const std::string& path, std::span<const NamedTensor> tensors) {
  proto::TensorProtos messages;
  for (const auto& [name, tensor] : tensors) {
    absl::StatusOr<TensorProto> message = ToProto(tensor);
    DOPPIO_RETURN_IF_ERROR(Annotate(message.status(), "cannot save ", Quote(name)));
    message->set_name(name);
    *messages.add_protos() = *std::move(message);
  }
  DOPPIO_REQUIRE(messages.ByteSizeLong() < std::numeric_limits<int>::max(), "cannot write ",
                 Quote(path), ": no protobuf message has 2 GiB");
  return WriteFileAtomically(path, messages.SerializeAsString());
}

}  // namespace doppio
