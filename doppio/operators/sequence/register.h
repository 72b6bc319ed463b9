#ifndef DOPPIO_OPERATORS_SEQUENCE_REGISTER_H_
#define DOPPIO_OPERATORS_SEQUENCE_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterAttention(OperatorRegistry& registry);
void RegisterCtc(OperatorRegistry& registry);
void RegisterPaddedSequences(OperatorRegistry& registry);
void RegisterSequenceMargins(OperatorRegistry& registry);
void RegisterSequencePacking(OperatorRegistry& registry);
void RegisterViterbi(OperatorRegistry& registry);

inline void RegisterSequenceOperators(OperatorRegistry& registry) {
  RegisterAttention(registry);
  RegisterCtc(registry);
  RegisterPaddedSequences(registry);
  RegisterSequenceMargins(registry);
  RegisterSequencePacking(registry);
  RegisterViterbi(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_SEQUENCE_REGISTER_H_
