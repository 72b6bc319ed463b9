#include "doppio/operators/io/read_blobs.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "doppio/context/tensor_proto.h"
#include "doppio/operators/io/blob_proto.h"
#include "doppio/operators/io/float_record.h"
#include "doppio/proto/blob.pb.h"
#include "doppio/proto/database.h"
#include "doppio/proto/minidb.h"

namespace doppio {
namespace {

// Puts blobs together from their records, which come in any order.
class BlobAssembler {
 public:
  BlobAssembler(proto::Database& database, const BlobMemory& memory)
      : database_(database), memory_(memory), elements_left_(database.file_bytes()) {}

  // Takes in the current record.
  absl::Status Add(std::string_view name) {
    Assembly& blob = blobs_[std::string(name)];
    if (const std::optional<FloatRecord> floats = FindFloats(database_)) {
      DOPPIO_RETURN_IF_ERROR(MakeRoom(name, floats->chunk, blob));
      const auto [begin, end] = floats->chunk.range;
      const std::span<float> to = blob.tensor.values<float>().subspan(begin, end - begin);
      return database_.CopyValuePart(floats->offset,
                                     {reinterpret_cast<char*>(to.data()), to.size_bytes()});
    }
    DOPPIO_ASSIGN_OR_RETURN(const std::string_view record, database_.Value());
    DOPPIO_REQUIRE(record.size() < std::numeric_limits<int>::max() &&
                       message_.ParseFromArray(record.data(), static_cast<int>(record.size())) &&
                       message_.has_type(),
                   "it is damaged, or is no blob but perhaps training data");
    if (message_.type() == proto::kTensorBlob) {
      DOPPIO_ASSIGN_OR_RETURN(const TensorChunk chunk, DescribeChunk(message_.tensor()));
      DOPPIO_RETURN_IF_ERROR(MakeRoom(name, chunk, blob));
      DecodeChunk(message_.tensor(), chunk.range, blob.tensor);
      return absl::OkStatus();
    }
    // Only types that Doppio lacks have their content in chunks.
    if (message_.content_chunk_id() > 0) return absl::OkStatus();
    DOPPIO_REQUIRE(!blob.tensor.defined(), "it is stored twice");
    DOPPIO_ASSIGN_OR_RETURN(blob.tensor, DecodeWholeBlob(message_));
    blob.filled = {{0, blob.tensor.count()}};
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<NamedTensor>> Finish() && {
    std::vector<NamedTensor> finished;
    for (auto& [name, blob] : blobs_) {
      DOPPIO_RETURN_IF_ERROR(Annotate(CheckComplete(blob), "blob ", Quote(name)));
      finished.push_back({name, std::move(blob.tensor)});
    }
    return finished;
  }

 private:
  struct Assembly {
    Tensor tensor;
    std::vector<ElementRange> filled;
  };

  absl::Status MakeRoom(std::string_view name, const TensorChunk& chunk, Assembly& blob) {
    if (!blob.tensor.defined()) {
      // A stored element takes at least a byte, which bounds the memory that a file can ask for.
      elements_left_ -= chunk.whole.count();
      DOPPIO_REQUIRE(elements_left_ >= 0, "chunks are missing: the file is too short for ",
                     chunk.whole);
      std::shared_ptr<Storage> storage = memory_ ? memory_(name) : nullptr;
      if (!storage) storage = std::make_shared<Storage>(Device{});
      DOPPIO_RETURN_IF_ERROR(storage->Reserve(chunk.whole.dtype(), chunk.whole.count()));
      blob.tensor = Tensor(chunk.whole, std::move(storage));
    }
    DOPPIO_REQUIRE(chunk.whole == blob.tensor.spec(), "it is stored both as ", blob.tensor.spec(),
                   " and as ", chunk.whole);
    blob.filled.push_back(chunk.range);
    return absl::OkStatus();
  }

  static absl::Status CheckComplete(Assembly& blob) {
    DOPPIO_REQUIRE(blob.tensor.defined(), "its first chunk is missing");
    std::erase_if(blob.filled, [](ElementRange range) { return range.begin == range.end; });
    std::ranges::sort(blob.filled, {}, &ElementRange::begin);
    blob.filled.push_back({blob.tensor.count(), blob.tensor.count()});
    int64_t next = 0;
    for (const auto [begin, end] : blob.filled) {
      DOPPIO_REQUIRE(begin >= next, "the chunk from element ", begin, " on is stored twice");
      DOPPIO_REQUIRE(begin == next, "the chunk with elements ", next, " to ", begin, " is missing");
      next = end;
    }
    return absl::OkStatus();
  }

  proto::Database& database_;
  const BlobMemory& memory_;
  int64_t elements_left_;
  proto::BlobProto message_;  // Kept, so that its memory serves every chunk.
  std::map<std::string, Assembly> blobs_;
};

// Calls `visit(name)` at each record of a blob.
template <typename Visitor>
absl::Status ForEachBlobRecord(proto::Database& database, const Visitor& visit) {
  while (true) {
    DOPPIO_ASSIGN_OR_RETURN(const bool found, database.Next());
    if (!found) return absl::OkStatus();
    const std::string_view key = database.key();
    const std::string_view name = key.substr(0, key.find(proto::kChunkMark));
    DOPPIO_RETURN_IF_ERROR(Annotate(visit(name), "blob ", Quote(name)));
  }
}

absl::StatusOr<std::vector<NamedTensor>> AssembleBlobs(proto::Database& database,
                                                       const BlobFilter& wanted,
                                                       const BlobMemory& memory) {
  BlobAssembler assembler(database, memory);
  DOPPIO_RETURN_IF_ERROR(ForEachBlobRecord(database, [&](std::string_view name) -> absl::Status {
    if (wanted ? !wanted(name) : name == proto::kMetaNetKey) return absl::OkStatus();
    return assembler.Add(name);
  }));
  return std::move(assembler).Finish();
}

}  // namespace

absl::StatusOr<std::vector<NamedTensor>> ReadBlobs(const std::string& path,
                                                   const BlobFilter& wanted,
                                                   const BlobMemory& memory) {
  DOPPIO_ASSIGN_OR_RETURN(const auto database, proto::Database::Open(path));
  absl::StatusOr<std::vector<NamedTensor>> blobs = AssembleBlobs(*database, wanted, memory);
  DOPPIO_RETURN_IF_ERROR(Annotate(blobs.status(), Quote(path)));
  return blobs;
}

absl::StatusOr<std::vector<NamedTensor>> ParseBlobs(std::string_view minidb) {
  return AssembleBlobs(*proto::MinidbInMemory(minidb), /*wanted=*/nullptr, /*memory=*/nullptr);
}

absl::StatusOr<std::vector<NamedTensor>> ReadCheckpoints(std::span<const std::string> paths,
                                                         const CheckpointReader& read) {
  std::map<std::string, Tensor> latest;
  for (const std::string& path : paths) {
    DOPPIO_ASSIGN_OR_RETURN(std::vector<NamedTensor> blobs, read ? read(path) : ReadBlobs(path));
    for (auto& [name, tensor] : blobs) latest[name] = std::move(tensor);
  }
  std::vector<NamedTensor> blobs;
  blobs.reserve(latest.size());
  for (auto& [name, tensor] : latest) blobs.push_back({name, std::move(tensor)});
  return blobs;
}

absl::StatusOr<std::vector<std::string>> ListBlobs(const std::string& path) {
  std::set<std::string> names;
  const BlobFilter note_and_skip = [&](std::string_view name) {
    if (name != proto::kMetaNetKey) names.emplace(name);
    return false;
  };
  DOPPIO_RETURN_IF_ERROR(ReadBlobs(path, note_and_skip).status());
  return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace doppio
