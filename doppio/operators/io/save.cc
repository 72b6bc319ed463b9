#include <algorithm>
#include <limits>
#include <set>

#include "absl/strings/match.h"
#include "doppio/base/file.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/operators/io/blob_proto.h"
#include "doppio/operators/io/folder_policy.h"
#include "doppio/operators/io/read_blobs.h"
#include "doppio/operators/io/register.h"
#include "doppio/operators/registry.h"
#include "doppio/proto/blob.pb.h"
#include "doppio/proto/minidb.h"

namespace doppio {
namespace {

constexpr int64_t kDefaultChunkElements = 1'000'000;

absl::Status AddRecord(std::string_view key, const proto::BlobProto& message,
                       std::vector<std::string>& records) {
  DOPPIO_REQUIRE(message.ByteSizeLong() < std::numeric_limits<int32_t>::max(),
                 "no record of a minidb has 2 GiB");
  records.push_back(proto::MinidbRecord(key, message.SerializeAsString()));
  return absl::OkStatus();
}

absl::Status AddBlob(const std::string& name, const Tensor& blob, int64_t chunk_elements,
                     std::vector<std::string>& records) {
  proto::BlobProto message;
  message.set_name(name);
  if (blob.quantization() || !kTensorTypes.contains(blob.dtype())) {
    DOPPIO_RETURN_IF_ERROR(EncodeWholeBlob(blob, message));
    return AddRecord(name, message, records);
  }
  message.set_type(std::string(proto::kTensorBlob));
  proto::TensorProto& chunk = *message.mutable_tensor();
  const int64_t chunks = std::max<int64_t>(DivideRoundingUp(blob.count(), chunk_elements), 1);
  for (int64_t i = 0; i < chunks; ++i) {
    const int64_t begin = i * chunk_elements;
    const int64_t end = begin + std::min(chunk_elements, blob.count() - begin);
    chunk.Clear();
    chunk.set_name(name);
    chunk.mutable_segment()->set_begin(begin);
    chunk.mutable_segment()->set_end(end);
    DOPPIO_RETURN_IF_ERROR(EncodeChunk(blob, {begin, end}, chunk));
    DOPPIO_RETURN_IF_ERROR(AddRecord(Cat(name, proto::kChunkMark, i), message, records));
  }
  return absl::OkStatus();
}

class Save final : public Operator {
 public:
  explicit Save(Arguments& args)
      : environment_(args.environment()),
        path_(DatabasePath(args.RequiredString("db"), args.Bool("absolute_path", false))),
        chunk_elements_(args.Int("chunk_size", 0)) {
    const std::string type = args.RequiredString("db_type");
    args.Require(absl::EqualsIgnoreCase(type, "minidb"), "Doppio saves only as minidb, not as ",
                 Quote(type));
    if (chunk_elements_ == 0) chunk_elements_ = kDefaultChunkElements;
    if (chunk_elements_ < 0) chunk_elements_ = kMaxElements;
    ReadNames(args);
  }

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs /*out*/) override { return absl::OkStatus(); }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs /*out*/) override {
    DOPPIO_ASSIGN_OR_RETURN(const std::string file, ResolveForWriting(path_, environment_));
    std::vector<std::string> records;
    for (int i = 0; i < in.size(); ++i) {
      DOPPIO_RETURN_IF_ERROR(Annotate(AddBlob(names_[i], in[i], chunk_elements_, records),
                                      "cannot save ", Quote(names_[i])));
    }
    return WriteFileAtomically(file, std::vector<std::string_view>(records.begin(), records.end()));
  }

 private:
  void ReadNames(Arguments& args) {
    const std::string prefix = args.String("strip_prefix", "");
    const std::span<const std::string> overrides = args.Strings("blob_name_overrides");
    args.Require(overrides.empty() || std::ssize(overrides) == args.input_count(), "it has ",
                 overrides.size(), " blob_name_overrides for ", args.input_count(), " inputs");
    args.Require(overrides.empty() || prefix.empty(),
                 "strip_prefix and blob_name_overrides exclude each other");
    std::set<std::string_view> seen;
    for (const std::string& given : overrides.empty() ? args.definition().inputs : overrides) {
      const std::string_view name = StripThrough(given, prefix);
      args.Require(seen.insert(name).second, "two blobs would be saved as ", Quote(name));
      args.Require(!name.empty() && name.find(proto::kChunkMark) == std::string_view::npos,
                   "a blob saved as ", Quote(name), " could not be loaded");
      names_.emplace_back(name);
    }
  }

  const Environment& environment_;
  std::string path_;
  int64_t chunk_elements_;
  std::vector<std::string> names_;
};

}  // namespace

void RegisterSave(OperatorRegistry& registry) {
  registry.Add<Save>("Save", "Writes blobs to a minidb file beneath a writable folder.")
      .Input("blobs", kTensorTypes | DType::kObject, kRepeated)
      .Is(kSideEffect);
}

}  // namespace doppio
