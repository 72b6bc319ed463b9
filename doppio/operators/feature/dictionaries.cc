// Operators on vocabularies and maps.

#include <memory>
#include <string_view>

#include "doppio/operators/feature/objects.h"
#include "doppio/operators/feature/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// `kind` is for the message.
template <typename T>
absl::StatusOr<T*> RequireObject(const Tensor& blob, std::string_view kind) {
  T* const object = ObjectIn<T>(blob);
  const Object* const any = ObjectIn<Object>(blob);
  DOPPIO_REQUIRE(object != nullptr, "the first input must hold ", kind,
                 ", but holds: ", any != nullptr ? any->kind() : "nothing");
  return object;
}

// Copies a vector whose type was not known before the run.
absl::Status EmitCopy(Context& context, const Tensor& vector, Outputs out, int index) {
  DOPPIO_RETURN_IF_ERROR(out.Resize(index, vector.spec()));
  return CopyElements(context, vector, out[index]);
}

// The base of operators whose output holds an object.
class ObjectSource : public Operator {
 public:
  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = TensorSpec(Shape(), DType::kObject);
    return absl::OkStatus();
  }
};

class CreateIndex final : public ObjectSource {
 public:
  CreateIndex(Arguments& args, DType key_type)
      : key_type_(key_type), capacity_(args.Int("max_elements", Index::kDefaultCapacity)) {}

  absl::Status Run(Context& /*context*/, Inputs /*in*/, Outputs out) override {
    *out[0].data<ObjectPtr>() = std::make_shared<Index>(key_type_, capacity_);
    return absl::OkStatus();
  }

 private:
  DType key_type_;
  int64_t capacity_;
};

// The base of operators whose first input holds an index.
class IndexOperator : public Operator {
 public:
  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    DOPPIO_ASSIGN_OR_RETURN(Index* const index, RequireObject<Index>(in[0], "an index"));
    return Use(context, *index, in, out);
  }

 private:
  virtual absl::Status Use(Context& context, Index& index, Inputs in, Outputs out) = 0;
};

class IndexGet final : public IndexOperator {
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = in[1].WithDType(DType::kInt64);
    return absl::OkStatus();
  }
  absl::Status Use(Context& /*context*/, Index& index, Inputs in, Outputs out) override {
    return index.Lookup(in[1], out[0].data<int64_t>());
  }
};

class IndexLoad final : public IndexOperator {
 public:
  explicit IndexLoad(Arguments& args) : skips_first_(args.Bool("skip_first_entry", false)) {}

 private:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = in[0];
    return absl::OkStatus();
  }
  absl::Status Use(Context& context, Index& index, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(index.Load(in[1], skips_first_ ? 1 : 0));
    return CopyElements(context, in[0], out[0]);
  }

  bool skips_first_;
};

class IndexFreeze final : public IndexOperator {
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = in[0];
    return absl::OkStatus();
  }
  absl::Status Use(Context& context, Index& index, Inputs in, Outputs out) override {
    index.Freeze();
    return CopyElements(context, in[0], out[0]);
  }
};

class IndexSize final : public IndexOperator {
  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = TensorSpec(Shape(), DType::kInt64);
    return absl::OkStatus();
  }
  absl::Status Use(Context& /*context*/, Index& index, Inputs /*in*/, Outputs out) override {
    *out[0].data<int64_t>() = index.size();
    return absl::OkStatus();
  }
};

class IndexStore final : public IndexOperator {
  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = {{0}, DType::kInt64};  // Only the object knows its type.
    return absl::OkStatus();
  }
  absl::Status Use(Context& /*context*/, Index& index, Inputs /*in*/, Outputs out) override {
    DOPPIO_ASSIGN_OR_RETURN(Tensor keys, index.Keys());
    out.Adopt(0, std::move(keys));
    return absl::OkStatus();
  }
};

class CreateMap final : public ObjectSource {
 public:
  explicit CreateMap(Arguments& args)
      : key_type_(ReadType(args, "key_dtype")), value_type_(ReadType(args, "value_dtype")) {}

  absl::Status Run(Context& /*context*/, Inputs /*in*/, Outputs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const Tensor keys, Tensor::Empty(Shape{0}, {key_type_}));
    DOPPIO_ASSIGN_OR_RETURN(const Tensor values, Tensor::Empty(Shape{0}, {value_type_}));
    DOPPIO_ASSIGN_OR_RETURN(*out[0].data<ObjectPtr>(), Map::Create(keys, values));
    return absl::OkStatus();
  }

 private:
  static DType ReadType(Arguments& args, std::string_view name) {
    constexpr int64_t kInt32Code = 2;  // In Caffe2's `TensorProto`.
    constexpr int64_t kInt64Code = 10;
    const int64_t code = args.Int(name, kInt32Code);
    args.Require(code == kInt32Code || code == kInt64Code, name,
                 " must be 2 (int32) or 10 (int64), not ", code);
    return code == kInt64Code ? DType::kInt64 : DType::kInt32;
  }

  DType key_type_;
  DType value_type_;
};

class KeyValueToMap final : public ObjectSource {
  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_ASSIGN_OR_RETURN(*out[0].data<ObjectPtr>(), Map::Create(in[0], in[1]));
    return absl::OkStatus();
  }
};

class MapToKeyValue final : public Operator {
  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = out[1] = {{0}, DType::kInt64};  // Only the object knows its types.
    return absl::OkStatus();
  }
  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const Map* const map, RequireObject<Map>(in[0], "a map"));
    DOPPIO_RETURN_IF_ERROR(EmitCopy(context, map->keys(), out, 0));
    return EmitCopy(context, map->values(), out, 1);
  }
};

}  // namespace

void RegisterDictionaries(OperatorRegistry& registry) {
  // An index changes, so no pass may fold or merge what makes or reads one: that is `kRandom`.
  const auto add_creator = [&](std::string_view name, std::string_view doc, DType key_type) {
    registry.Add<CreateIndex>(name, doc, key_type).Output("index").Is(kRandom);
  };
  add_creator("IntIndexCreate", "A new vocabulary of int32 keys.", DType::kInt32);
  add_creator("LongIndexCreate", "A new vocabulary of int64 keys.", DType::kInt64);
  add_creator("StringIndexCreate", "A new vocabulary of strings.", DType::kString);

  registry.Add<IndexGet>("IndexGet", "The ids of keys. New ones are added, or give 0 once frozen.")
      .Input("index", DType::kObject, kParameter)
      .Input("keys", Index::kKeyTypes)
      .Output("ids")
      .Is(kSideEffect);
  registry.Add<IndexLoad>("IndexLoad", "Replaces a vocabulary's keys, numbering them from 1.")
      .Input("index", DType::kObject, kParameter)
      .Input("keys", Index::kKeyTypes, kParameter)
      .Output("index")
      .Is(kSideEffect);
  registry.Add<IndexFreeze>("IndexFreeze", "Stops a vocabulary from taking new keys.")
      .Input("index", DType::kObject, kParameter)
      .Output("index")
      .Is(kSideEffect);
  registry.Add<IndexSize>("IndexSize", "The number of a vocabulary's ids, 0 included.")
      .Input("index", DType::kObject, kParameter)
      .Output("size")
      .Is(kRandom);
  registry.Add<IndexStore>("IndexStore", "A vocabulary's keys, in the order of their ids.")
      .Input("index", DType::kObject, kParameter)
      .Output("keys")
      .Is(kRandom | kDynamic);

  registry.Add<CreateMap>("CreateMap", "An empty map of integers.").Output("map");
  registry.Add<KeyValueToMap>("KeyValueToMap", "The map from each key to its first value.")
      .Input("keys", kIndexTypes)
      .Input("values", kIndexTypes)
      .Output("map");
  registry.Add<MapToKeyValue>("MapToKeyValue", "A map's keys and values, in no promised order.")
      .Input("map", DType::kObject, kParameter)
      .Output("keys")
      .Output("values")
      .Is(kDynamic);
}

}  // namespace doppio
