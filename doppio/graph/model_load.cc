// Gathers a model's definition from its files.

#include <algorithm>
#include <iterator>
#include <map>

#include "doppio/graph/model.h"
#include "doppio/operators/from_proto.h"
#include "doppio/operators/io/read_blobs.h"
#include "doppio/proto/model_files.h"

namespace doppio {
namespace {

absl::StatusOr<std::vector<NamedTensor>> ReadCheckpoints(std::span<const std::string> paths) {
  std::map<std::string, Tensor> latest;
  for (const std::string& path : paths) {
    DOPPIO_ASSIGN_OR_RETURN(std::vector<NamedTensor> blobs, ReadBlobs(path));
    for (auto& [name, tensor] : blobs) latest[name] = std::move(tensor);
  }
  std::vector<NamedTensor> blobs;
  blobs.reserve(latest.size());
  for (auto& [name, tensor] : latest) blobs.push_back({name, std::move(tensor)});
  return blobs;
}

absl::StatusOr<NetDefinition> JoinNets(std::vector<proto::Net> nets) {
  NetDefinition joined;
  for (proto::Net& message : nets) {
    DOPPIO_ASSIGN_OR_RETURN(NetDefinition net, FromProto(std::move(message)));
    std::ranges::move(net.operators, std::back_inserter(joined.operators));
    joined.name = std::move(net.name);
  }
  return joined;
}

}  // namespace

absl::StatusOr<Model> Model::Load(const std::string& path, const std::string& init_path,
                                  Environment environment) {
  DOPPIO_ASSIGN_OR_RETURN(proto::ModelFiles files, proto::ReadModelFiles(path, init_path));
  ModelDefinition definition = {.known_inputs = std::move(files.known_inputs)};
  DOPPIO_ASSIGN_OR_RETURN(definition.predict_net, FromProto(std::move(files.predict_net)));
  DOPPIO_ASSIGN_OR_RETURN(definition.init_net, JoinNets(std::move(files.init_nets)));
  DOPPIO_ASSIGN_OR_RETURN(definition.blobs, ReadCheckpoints(files.checkpoints));
  std::ranges::move(files.folders, std::back_inserter(environment.readable_folders));
  return Create(std::move(definition), std::move(environment));
}

}  // namespace doppio
