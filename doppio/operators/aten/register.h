#ifndef DOPPIO_OPERATORS_ATEN_REGISTER_H_
#define DOPPIO_OPERATORS_ATEN_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterAtenBridge(OperatorRegistry& registry);

inline void RegisterAtenOperators(OperatorRegistry& registry) { RegisterAtenBridge(registry); }

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ATEN_REGISTER_H_
