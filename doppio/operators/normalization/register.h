#ifndef DOPPIO_OPERATORS_NORMALIZATION_REGISTER_H_
#define DOPPIO_OPERATORS_NORMALIZATION_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterBatchNorm(OperatorRegistry& registry);
void RegisterChannelStatistics(OperatorRegistry& registry);
void RegisterImageNorm(OperatorRegistry& registry);
void RegisterLayerNorm(OperatorRegistry& registry);
void RegisterFusedAffine(OperatorRegistry& registry);

inline void RegisterNormalizationOperators(OperatorRegistry& registry) {
  RegisterBatchNorm(registry);
  RegisterChannelStatistics(registry);
  RegisterImageNorm(registry);
  RegisterLayerNorm(registry);
  RegisterFusedAffine(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_NORMALIZATION_REGISTER_H_
