#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "doppio/operators/io/folder_policy.h"
#include "doppio/operators/io/read_blobs.h"
#include "doppio/operators/io/register.h"
#include "doppio/operators/io/requests.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// The blobs that `load_all` adds to the listed ones. A database that cannot be read adds none, and
// the run then says what is wrong with it.
std::vector<std::string> UnlistedBlobs(const LoadRequest& request, const Environment& environment) {
  if (!request.load_all) return {};
  std::set<std::string> names;
  for (const std::string& path : request.paths) {
    const absl::StatusOr<std::string> file = ResolveForReading(path, environment);
    if (!file.ok()) continue;
    for (const std::string& stored : ListBlobs(*file).value_or(std::vector<std::string>())) {
      names.insert(request.Renamed(stored));
    }
  }
  for (const std::string& name : request.listed) names.erase(name);
  return {names.begin(), names.end()};
}

absl::StatusOr<Captures> LoadCaptures(const OperatorDefinition& definition,
                                      const Environment& environment) {
  Arguments args(definition, environment);
  const LoadRequest request(args);
  DOPPIO_RETURN_IF_ERROR(args.status());
  Captures captures = {.writes = UnlistedBlobs(request, environment)};
  // A blob that is not found then keeps its value.
  if (request.allow_incomplete) captures.optional_reads = definition.outputs;
  return captures;
}

class Load final : public Operator {
 public:
  explicit Load(Arguments& args)
      : environment_(args.environment()), request_(args), names_(request_.listed) {
    std::ranges::move(UnlistedBlobs(request_, environment_), std::back_inserter(names_));
  }

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs /*out*/) override { return absl::OkStatus(); }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_REQUIRE(out.size() == std::ssize(names_), QuoteAll(request_.paths),
                   " changed while the net was prepared");
    DOPPIO_ASSIGN_OR_RETURN(Blobs found, Find(out));
    std::vector<std::string> missing;
    for (int i = 0; i < out.size(); ++i) {
      Tensor& blob = found[names_[i]];
      if (!blob.defined() && !request_.allow_incomplete) missing.push_back(names_[i]);
      if (!blob.defined() && in.has(i)) {
        DOPPIO_ASSIGN_OR_RETURN(blob, in[i].Clone());
      }
      out.Adopt(i, std::move(blob));
    }
    DOPPIO_REQUIRE(missing.empty(), "cannot find ", QuoteAll(missing), " in ",
                   QuoteAll(request_.paths));
    return absl::OkStatus();
  }

 private:
  using Blobs = std::map<std::string, Tensor>;

  absl::StatusOr<Blobs> Find(Outputs out) const {
    std::map<std::string_view, std::shared_ptr<Storage>> places;
    for (int i = 0; i < out.size(); ++i) places.emplace(names_[i], out[i].storage());
    const BlobFilter wanted = [&](std::string_view stored) {
      return places.contains(request_.Renamed(stored));
    };
    // Only once, since several stored blobs may come to have one name.
    const BlobMemory memory = [&](std::string_view stored) {
      return std::exchange(places.at(request_.Renamed(stored)), nullptr);
    };
    Blobs found;
    for (const std::string& path : request_.paths) {
      DOPPIO_ASSIGN_OR_RETURN(const std::string file, ResolveForReading(path, environment_));
      DOPPIO_ASSIGN_OR_RETURN(std::vector<NamedTensor> blobs, ReadBlobs(file, wanted, memory));
      for (auto& [stored, blob] : blobs) {
        const auto [entry, is_new] = found.try_emplace(request_.Renamed(stored), std::move(blob));
        DOPPIO_REQUIRE(is_new, Quote(path), " has a second blob for ", Quote(entry->first));
      }
      if (!request_.load_all && found.size() == places.size()) break;
    }
    return found;
  }

  const Environment& environment_;
  LoadRequest request_;
  std::vector<std::string> names_;  // What to find for each output, listed or not.
};

}  // namespace

void RegisterLoad(OperatorRegistry& registry) {
  registry.Add<Load>("Load", "Reads blobs from minidb or LMDB files beneath a readable folder.")
      .Output("blobs", kOptional | kRepeated)
      .Is(kDynamic | kSideEffect)
      .Capturing(&LoadCaptures);
}

}  // namespace doppio
