#include "doppio/tooling/files/write_predictor.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>
#include <unordered_map>

#include "doppio/graph/model_core.h"
#include "doppio/operators/io/write_blobs.h"
#include "doppio/proto/database.h"
#include "doppio/proto/minidb.h"
#include "doppio/proto/model_part.h"
#include "doppio/tooling/files/net_edits.h"
#include "doppio/tooling/shapes/model_shapes.h"

namespace doppio::tooling {
namespace {

using NameSet = std::set<std::string>;

absl::Status AppendRecord(std::string_view key, std::string_view value, DraftFile& file) {
  DOPPIO_RETURN_IF_ERROR(file.Append(proto::MinidbRecordHead(key, value.size())));
  return file.Append(value);
}

// As they are, so that blobs of types that Doppio lacks survive too. Removes what it copied from
// `wanted`.
absl::Status CopyRecords(const std::string& path, NameSet& wanted, DraftFile& file) {
  DOPPIO_ASSIGN_OR_RETURN(const auto database, proto::Database::Open(path));
  NameSet copied;
  while (true) {
    DOPPIO_ASSIGN_OR_RETURN(const bool found, database->Next());
    if (!found) break;
    const std::string key(database->key());
    const std::string name = key.substr(0, key.find(proto::kChunkMark));
    if (!wanted.contains(name)) continue;
    DOPPIO_ASSIGN_OR_RETURN(const std::string_view value, database->Value());
    DOPPIO_RETURN_IF_ERROR(AppendRecord(key, value, file));
    copied.insert(name);
  }
  for (const std::string& name : copied) wanted.erase(name);
  return absl::OkStatus();
}

// Whether a stored blob says all that `op` does.
bool OnlyListsValues(const proto::OperatorDef& op) {
  const bool is_given = op.type().starts_with("GivenTensor") || op.type().starts_with("Int8Given");
  const bool has_more = !op.name().empty() || !op.engine().empty() || op.has_device_option() ||
                        op.has_debug_info() || !op.unknown_fields().empty();
  const std::string& name = op.output(0);
  const bool can_be_key = !name.empty() && name != proto::kMetaNetKey && name.size() < 1 << 15 &&
                          name.find(proto::kChunkMark) == std::string::npos;
  return is_given && !has_more && can_be_key;
}

struct SplitInit {
  proto::Net global;
  proto::Net per_predictor;  // Makes the blobs that each of Caffe2's predictors has to itself.
  std::vector<std::string> listed;
};

SplitInit SplitInitNet(StoredModel& stored, const Model& model, const NameSet& inputs,
                       const NameSet& written) {
  SplitInit split = {.global = std::move(stored.init).value_or(proto::Net())};
  const proto::NetDef& init = split.global.message;
  std::unordered_map<std::string, int> mentions;
  for (const NamedTensor& blob : stored.blobs) ++mentions[blob.name];
  for (const proto::OperatorDef& op : init.op()) {
    for (const std::string& name : op.input()) ++mentions[name];
    for (const std::string& name : op.output()) ++mentions[name];
  }
  std::vector<bool> stays(init.op_size(), true);
  for (int index = 0; index < init.op_size(); ++index) {
    const proto::OperatorDef& op = init.op(index);
    if (!op.input().empty() || op.output_size() != 1 || mentions[op.output(0)] > 1) continue;
    const std::string& name = op.output(0);
    if (!inputs.contains(name) && OnlyListsValues(op) && model.StoredSpec(name).defined()) {
      split.listed.push_back(name);
      stays[index] = false;
    } else if (inputs.contains(name) || written.contains(name)) {
      MoveOperator(split.global, index, split.per_predictor);
      stays[index] = false;
    }
  }
  KeepOperators(split.global, stays);

  // Caffe2 creates the predict net before anything is fed, and needs its inputs to exist by then.
  for (const std::string& name : inputs) {
    if (mentions.contains(name)) continue;
    proto::OperatorDef& op = *split.per_predictor.message.add_op();
    op.set_type("ConstantFill");
    op.add_output(name);
    ResetArgument(op, "shape").add_ints(0);
  }
  split.per_predictor.message.set_name("predict-init");
  if (init.has_device_option()) {
    *split.per_predictor.message.mutable_device_option() = init.device_option();
  }
  return split;
}

void PrependLoad(std::span<const std::string> parameters, proto::NetDef& net) {
  if (!net.has_name()) net.set_name("global-init");
  if (parameters.empty()) return;
  proto::OperatorDef& load = *net.add_op();
  load.set_type("Load");
  load.add_input(std::string(proto::kOwnFileBlob));
  load.mutable_output()->Add(parameters.begin(), parameters.end());
  auto& operators = *net.mutable_op();
  std::rotate(operators.pointer_begin(), operators.pointer_end() - 1, operators.pointer_end());
  net.clear_external_input();  // Load makes those that were stored.
}

proto::NetDef WholeMessage(proto::Net net) {
  for (int index = 0; index < net.message.op_size(); ++index) {
    RestoreFloats(net, index, *net.message.mutable_op(index));
  }
  return std::move(net.message);
}

// The value of `key` in one of a MetaNetDef's lists, which gains it if need be.
template <typename Entry>
auto& ValueAt(google::protobuf::RepeatedPtrField<Entry>& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  Entry& entry = found != entries.end() ? *found : *entries.Add();
  entry.set_key(std::string(key));
  return *entry.mutable_value();
}

void SetBlobList(std::string_view key, std::span<const std::string> names,
                 proto::MetaNetDef& meta) {
  ValueAt(*meta.mutable_blobs(), key).Assign(names.begin(), names.end());
}

absl::Status AppendMetaNet(const proto::MetaNetDef& meta, DraftFile& file) {
  constexpr size_t kRoomForEnvelope = 1024;
  DOPPIO_REQUIRE(meta.ByteSizeLong() < std::numeric_limits<int32_t>::max() - kRoomForEnvelope,
                 "its nets have 2 GiB or more, which no record of a minidb holds");
  proto::BlobProto record;
  record.set_name(std::string(proto::kMetaNetKey));
  record.set_type(std::string(proto::kStringBlob));
  record.set_content(meta.SerializeAsString());
  return AppendRecord(proto::kMetaNetKey, record.SerializeAsString(), file);
}

absl::Status AppendListedBlobs(std::span<const std::string> names, const Model& model,
                               DraftFile& file, ProgressBar& progress) {
  int64_t elements = 0;
  for (const std::string& name : names) elements += model.StoredSpec(name).count();
  progress.StartStage("Writing", elements);
  for (const std::string& name : names) {
    DOPPIO_ASSIGN_OR_RETURN(const Tensor blob, model.core().InitialValue(name));
    DOPPIO_RETURN_IF_ERROR(Annotate(AppendBlobRecords(name, blob, {}, file), Quote(name)));
    progress.Advance(blob.count());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WritePredictorTo(StoredModel stored, const Environment& environment, DraftFile& file,
                              ProgressBar& progress) {
  DOPPIO_ASSIGN_OR_RETURN(const Model model, CreateQuietly(stored, environment));
  DOPPIO_ASSIGN_OR_RETURN(const Graph graph, GraphOf(model, {}, {}));
  std::vector<std::string> inputs = stored.known_inputs;
  if (inputs.empty()) {
    DOPPIO_ASSIGN_OR_RETURN(inputs, FindRealInputs(model, {}));
  }
  SplitInit init = SplitInitNet(stored, model, {inputs.begin(), inputs.end()},
                                {graph.written_names().begin(), graph.written_names().end()});
  std::vector<std::string> parameters;
  parameters.reserve(stored.blobs.size() + init.listed.size());
  for (const NamedTensor& blob : stored.blobs) parameters.push_back(blob.name);
  NameSet to_copy(parameters.begin(), parameters.end());
  parameters.insert(parameters.end(), init.listed.begin(), init.listed.end());

  proto::MetaNetDef meta = std::move(stored.meta).value_or(proto::MetaNetDef());
  SetBlobList(proto::kParametersKey, parameters, meta);
  SetBlobList(proto::kInputsKey, inputs, meta);
  SetBlobList(proto::kOutputsKey, model.outputs_by_position(), meta);
  if (!stored.predict.message.has_name()) stored.predict.message.set_name("predict");
  ValueAt(*meta.mutable_nets(), proto::kPredictInitKey) =
      WholeMessage(std::move(init.per_predictor));
  PrependLoad(parameters, ValueAt(*meta.mutable_nets(), proto::kGlobalInitKey) =
                              WholeMessage(std::move(init.global)));
  ValueAt(*meta.mutable_nets(), proto::kPredictKey) = WholeMessage(std::move(stored.predict));

  DOPPIO_RETURN_IF_ERROR(AppendMetaNet(meta, file));
  for (const std::string& path : std::views::reverse(stored.checkpoints)) {
    DOPPIO_RETURN_IF_ERROR(CopyRecords(path, to_copy, file));
  }
  return AppendListedBlobs(init.listed, model, file, progress);
}

}  // namespace doppio::tooling
