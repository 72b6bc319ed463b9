// All the operators of this layer.

#ifndef DOPPIO_OPERATORS_FAMILIES_H_
#define DOPPIO_OPERATORS_FAMILIES_H_

namespace doppio {

class OperatorRegistry;

void RegisterOperatorFamilies(OperatorRegistry& registry);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FAMILIES_H_
