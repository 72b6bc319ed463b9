#include "doppio/operators/io/blob_proto.h"

#include <cmath>
#include <limits>
#include <sstream>

#include "doppio/context/tensor_proto.h"
#include "doppio/operators/feature/objects.h"
#include "doppio/proto/blob.pb.h"
#include "doppio/proto/database.h"

namespace doppio {
namespace {

using proto::BlobProto;
using proto::TensorProto;

constexpr DTypeSet kInt8BlobTypes = DType::kUInt8 | DType::kInt32;

class UnreadBlob final : public Object {
 public:
  explicit UnreadBlob(std::string_view type)
      : kind_(Cat("stored ", Quote(type), ", a type that Doppio does not read")) {}

  std::string_view kind() const override { return kind_; }

 private:
  std::string kind_;
};

template <typename T>
absl::StatusOr<Tensor> BlobHolding(T value) {
  DOPPIO_ASSIGN_OR_RETURN(Tensor blob, Tensor::Empty({}, {kDTypeOf<T>}));
  *blob.data<T>() = std::move(value);
  return blob;
}

absl::StatusOr<Tensor> DecodeInt8(const proto::QTensorProto& message) {
  const TensorProto::DataType type = message.data_type();
  DOPPIO_REQUIRE(type == TensorProto::UINT8 || type == TensorProto::INT32,
                 "an Int8 blob cannot have ", TensorProto::DataType_Name(type), " elements");
  DOPPIO_REQUIRE(std::abs(message.bias()) <= std::numeric_limits<int32_t>::max() &&
                     std::abs(message.scale()) <= std::numeric_limits<float>::max(),
                 "its scale ", message.scale(), " or zero point ", message.bias(),
                 " is out of range");
  TensorProto elements;
  elements.set_data_type(type);
  *elements.mutable_dims() = message.dims();
  *elements.mutable_int32_data() = message.data();
  DOPPIO_ASSIGN_OR_RETURN(const Tensor plain, FromProto(elements));
  const Quantization quantization = {.scale = static_cast<float>(message.scale()),
                                     .zero_point = static_cast<int32_t>(message.bias())};
  return Tensor(TensorSpec(plain.shape(), plain.dtype(), quantization), plain.storage());
}

absl::Status EncodeInt8(const Tensor& blob, Quantization quantization, BlobProto& message) {
  DOPPIO_REQUIRE(kInt8BlobTypes.contains(blob.dtype()), "Caffe2 has no ", blob.spec());
  DOPPIO_ASSIGN_OR_RETURN(TensorProto elements, ToProto(blob));
  message.set_type(std::string(proto::kInt8Blob));
  proto::QTensorProto& stored = *message.mutable_qtensor();
  stored.set_name(message.name());
  stored.set_data_type(elements.data_type());
  stored.mutable_dims()->Swap(elements.mutable_dims());
  stored.mutable_data()->Swap(elements.mutable_int32_data());
  stored.set_scale(quantization.scale);
  stored.set_bias(quantization.zero_point);
  stored.set_precision(8);  // Caffe2 requires these two, with these values for int32 as well.
  stored.set_is_signed(false);
  return absl::OkStatus();
}

// The content is the capacity and whether it is frozen: "2147483647 1".
absl::StatusOr<Tensor> DecodeIndex(const BlobProto& message) {
  int64_t capacity = 0;
  bool frozen = false;
  DOPPIO_REQUIRE(std::istringstream(message.content()) >> capacity >> frozen,
                 "its vocabulary has the damaged header ", Quote(message.content()));
  DOPPIO_ASSIGN_OR_RETURN(const Tensor keys, FromProto(message.tensor()));
  DOPPIO_REQUIRE(Index::kKeyTypes.contains(keys.dtype()), "a vocabulary cannot have ", keys.dtype(),
                 " keys");
  const auto index = std::make_shared<Index>(keys.dtype(), capacity);
  DOPPIO_RETURN_IF_ERROR(index->Load(keys));
  if (frozen) index->Freeze();
  return BlobHolding<ObjectPtr>(index);
}

absl::Status EncodeIndex(const Index& index, BlobProto& message) {
  DOPPIO_ASSIGN_OR_RETURN(const Tensor keys, index.Keys());
  DOPPIO_ASSIGN_OR_RETURN(*message.mutable_tensor(), ToProto(keys));
  message.set_type(std::string(proto::kIndexBlob));
  message.set_content(Cat(index.capacity(), index.frozen() ? " 1" : " 0"));
  return absl::OkStatus();
}

// The content is a TensorProtos of the keys and the values.
absl::StatusOr<Tensor> DecodeMap(const BlobProto& message) {
  proto::TensorProtos pair;
  DOPPIO_REQUIRE(pair.ParseFromString(message.content()) && pair.protos_size() == 2,
                 "its map is damaged");
  DOPPIO_ASSIGN_OR_RETURN(const Tensor keys, FromProto(pair.protos(0)));
  DOPPIO_ASSIGN_OR_RETURN(const Tensor values, FromProto(pair.protos(1)));
  DOPPIO_ASSIGN_OR_RETURN(std::shared_ptr<Map> map, Map::Create(keys, values));
  return BlobHolding<ObjectPtr>(std::move(map));
}

absl::Status EncodeMap(const Map& map, BlobProto& message) {
  proto::TensorProtos pair;
  DOPPIO_ASSIGN_OR_RETURN(*pair.add_protos(), ToProto(map.keys()));
  DOPPIO_ASSIGN_OR_RETURN(*pair.add_protos(), ToProto(map.values()));
  message.set_type(
      Cat(proto::kMapBlobPrefix, map.keys().dtype(), "_t, ", map.values().dtype(), "_t>)"));
  message.set_content(pair.SerializeAsString());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tensor> DecodeWholeBlob(const BlobProto& message) {
  const std::string& type = message.type();
  if (type == proto::kInt8Blob) return DecodeInt8(message.qtensor());
  if (type == proto::kStringBlob) return BlobHolding(message.content());
  if (type == proto::kIndexBlob) return DecodeIndex(message);
  if (type.starts_with(proto::kMapBlobPrefix)) return DecodeMap(message);
  return BlobHolding<ObjectPtr>(std::make_shared<UnreadBlob>(type));
}

absl::Status EncodeWholeBlob(const Tensor& blob, BlobProto& message) {
  if (const auto& quantization = blob.quantization()) {
    return EncodeInt8(blob, *quantization, message);
  }
  if (const Index* index = ObjectIn<Index>(blob)) return EncodeIndex(*index, message);
  if (const Map* map = ObjectIn<Map>(blob)) return EncodeMap(*map, message);
  const Object* const other = ObjectIn<Object>(blob);
  return Invalid("it holds ", other != nullptr ? Cat("a ", other->kind()) : "nothing");
}

}  // namespace doppio
