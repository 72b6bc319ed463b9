#include <algorithm>
#include <map>
#include <set>

#include "doppio/operators/io/folder_policy.h"
#include "doppio/operators/io/read_blobs.h"
#include "doppio/operators/io/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// Load's arguments.
struct LoadRequest {
  explicit LoadRequest(Arguments& args)
      : strip_prefix(args.String("strip_prefix", "")),
        add_prefix(args.String("add_prefix", "")),
        load_all(args.Bool("load_all", false)),
        allow_incomplete(args.Bool("allow_incomplete", false)),
        listed(args.definition().outputs) {
    const bool absolute = args.Bool("absolute_path", false);
    for (const std::string& db : args.Strings("dbs")) paths.push_back(DatabasePath(db, absolute));
    const std::string db = args.String("db", "");
    if (paths.empty() && args.Require(!db.empty(), "it names no database in `db` or `dbs`")) {
      paths.push_back(DatabasePath(db, absolute));
    }
    if (const auto sources = args.Strings("source_blob_names"); !sources.empty()) {
      args.Require(sources.size() == listed.size(), "it has ", sources.size(),
                   " source_blob_names for ", listed.size(), " outputs");
      args.Require(strip_prefix.empty() && !load_all,
                   "source_blob_names excludes strip_prefix and load_all");
      listed.assign(sources.begin(), sources.end());
    }
    std::set<std::string_view> seen;
    for (const std::string& name : listed) {
      args.Require(seen.insert(name).second, "it asks twice for ", Quote(name));
    }
  }

  std::string Renamed(std::string_view stored) const {
    return Cat(add_prefix, StripThrough(stored, strip_prefix));
  }

  // The blobs that `load_all` adds to the listed ones. A database that cannot be read adds none:
  // the net may be about to save it, and if not, the run says what is wrong.
  std::vector<std::string> Unlisted(const Environment& environment) const {
    if (!load_all) return {};
    std::set<std::string> names;
    for (const std::string& path : paths) {
      const absl::StatusOr<std::string> file = ResolveForReading(path, environment);
      if (!file.ok()) continue;
      for (const std::string& stored : ListBlobs(*file).value_or(std::vector<std::string>())) {
        names.insert(Renamed(stored));
      }
    }
    for (const std::string& name : listed) names.erase(name);
    return {names.begin(), names.end()};
  }

  std::string strip_prefix;
  std::string add_prefix;
  bool load_all;
  bool allow_incomplete;
  std::vector<std::string> listed;  // What to find for each output, as `Renamed` gives it.
  std::vector<std::string> paths;
};

absl::StatusOr<Captures> LoadCaptures(const OperatorDefinition& definition,
                                      const Environment& environment) {
  Arguments args(definition, environment);
  const LoadRequest request(args);
  DOPPIO_RETURN_IF_ERROR(args.status());
  Captures captures = {.writes = request.Unlisted(environment)};
  // A blob that is not found then keeps its value.
  if (request.allow_incomplete) captures.optional_reads = definition.outputs;
  return captures;
}

class Load final : public Operator {
 public:
  explicit Load(Arguments& args)
      : environment_(args.environment()), request_(args), names_(request_.listed) {
    std::ranges::move(request_.Unlisted(environment_), std::back_inserter(names_));
  }

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs /*out*/) override { return absl::OkStatus(); }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_REQUIRE(out.size() == std::ssize(names_), QuoteAll(request_.paths),
                   " changed while the net was prepared");
    DOPPIO_ASSIGN_OR_RETURN(Blobs found, Find());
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

  absl::StatusOr<Blobs> Find() const {
    const std::set<std::string_view> names(names_.begin(), names_.end());
    const BlobFilter wanted = [&](std::string_view stored) {
      return names.contains(request_.Renamed(stored));
    };
    Blobs found;
    for (const std::string& path : request_.paths) {
      DOPPIO_ASSIGN_OR_RETURN(const std::string file, ResolveForReading(path, environment_));
      DOPPIO_ASSIGN_OR_RETURN(std::vector<NamedTensor> blobs, ReadBlobs(file, wanted));
      for (auto& [stored, blob] : blobs) {
        const auto [entry, is_new] = found.try_emplace(request_.Renamed(stored), std::move(blob));
        DOPPIO_REQUIRE(is_new, Quote(path), " has a second blob for ", Quote(entry->first));
      }
      if (!request_.load_all && found.size() == names.size()) break;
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
