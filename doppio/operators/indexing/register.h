#ifndef DOPPIO_OPERATORS_INDEXING_REGISTER_H_
#define DOPPIO_OPERATORS_INDEXING_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterGather(OperatorRegistry& registry);
void RegisterMasks(OperatorRegistry& registry);
void RegisterRangeGathers(OperatorRegistry& registry);
void RegisterScatters(OperatorRegistry& registry);
void RegisterDenseConversions(OperatorRegistry& registry);
void RegisterSparseToDenseMask(OperatorRegistry& registry);
void RegisterPartitions(OperatorRegistry& registry);
void RegisterSearches(OperatorRegistry& registry);

inline void RegisterIndexingOperators(OperatorRegistry& registry) {
  RegisterGather(registry);
  RegisterMasks(registry);
  RegisterRangeGathers(registry);
  RegisterScatters(registry);
  RegisterDenseConversions(registry);
  RegisterSparseToDenseMask(registry);
  RegisterPartitions(registry);
  RegisterSearches(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_INDEXING_REGISTER_H_
