#ifndef DOPPIO_OPERATORS_IO_REGISTER_H_
#define DOPPIO_OPERATORS_IO_REGISTER_H_

namespace doppio {

class OperatorRegistry;

void RegisterLoad(OperatorRegistry& registry);
void RegisterSave(OperatorRegistry& registry);

inline void RegisterIoOperators(OperatorRegistry& registry) {
  RegisterLoad(registry);
  RegisterSave(registry);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_REGISTER_H_
