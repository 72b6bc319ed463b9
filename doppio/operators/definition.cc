#include "doppio/operators/definition.h"

#include <algorithm>

namespace doppio {

const Argument* OperatorDefinition::Find(std::string_view argument_name) const {
  const auto found = std::ranges::find(arguments, argument_name, &Argument::name);
  return found == arguments.end() ? nullptr : &*found;
}

void OperatorDefinition::Set(Argument argument) {
  std::erase_if(arguments, [&](const Argument& old) { return old.name == argument.name; });
  arguments.push_back(std::move(argument));
}

}  // namespace doppio
