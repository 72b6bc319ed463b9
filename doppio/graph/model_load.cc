// Gathers a model's definition from its files.

#include "doppio/graph/model.h"
#include "doppio/operators/from_proto.h"

namespace doppio {

absl::StatusOr<Model> Model::Load(const std::string& path, const std::string& init_path,
                                  Environment environment) {
  ModelDefinition definition;
  DOPPIO_ASSIGN_OR_RETURN(definition.predict_net, ReadNet(path));
  if (!init_path.empty()) {
    DOPPIO_ASSIGN_OR_RETURN(definition.init_net, ReadNet(init_path));
  }
  return Create(std::move(definition), std::move(environment));
}

}  // namespace doppio
