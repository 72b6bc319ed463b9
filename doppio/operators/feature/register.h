#ifndef DOPPIO_OPERATORS_FEATURE_REGISTER_H_
#define DOPPIO_OPERATORS_FEATURE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterBuckets(OperatorRegistry& registry);
void RegisterCalibration(OperatorRegistry& registry);
void RegisterCategories(OperatorRegistry& registry);
void RegisterDictionaries(OperatorRegistry& registry);
void RegisterFeatureMerges(OperatorRegistry& registry);
void RegisterStringFeatures(OperatorRegistry& registry);

inline void RegisterFeatureOperators(OperatorRegistry& registry) {
  RegisterBuckets(registry);
  RegisterCalibration(registry);
  RegisterCategories(registry);
  RegisterDictionaries(registry);
  RegisterFeatureMerges(registry);
  RegisterStringFeatures(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FEATURE_REGISTER_H_
