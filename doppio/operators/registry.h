// Operator types by name.

#ifndef DOPPIO_OPERATORS_REGISTRY_H_
#define DOPPIO_OPERATORS_REGISTRY_H_

#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "doppio/operators/schema.h"

namespace doppio {

// Filled by explicit calls, never by static initialisers, which a linker may drop. Once it is
// filled, any number of threads may read it.
class OperatorRegistry {
 public:
  // Names that this registry lacks are looked up in `parent`, which outlives it.
  explicit OperatorRegistry(const OperatorRegistry* parent = nullptr);
  OperatorRegistry(const OperatorRegistry&) = delete;
  OperatorRegistry& operator=(const OperatorRegistry&) = delete;
  ~OperatorRegistry();

  // Registers `Op(arguments, extra...)`, or `Op(extra...)` if it takes no arguments. `doc` is its
  // meaning in one line.
  //
  //   registry.Add<Softmax>("Softmax", "...").Input("X", DType::kFloat, kInPlace).Output("Y");
  template <typename Op, typename... Extra>
  Schema& Add(std::string_view name, std::string_view doc, Extra... extra) {
    return Add(name, doc, [extra...]([[maybe_unused]] Arguments& arguments) {
      if constexpr (std::is_constructible_v<Op, Arguments&, const Extra&...>) {
        return std::unique_ptr<Operator>(new Op(arguments, extra...));
      } else {
        return std::unique_ptr<Operator>(new Op(extra...));
      }
    });
  }
  Schema& Add(std::string_view name, std::string_view doc, Schema::Factory factory);

  const Schema* Find(std::string_view name) const;  // Null if there is none.

  // All that a net may name, sorted.
  std::vector<const Schema*> List() const;

  // Names that were added more than once. The last one counts.
  const std::vector<std::string_view>& duplicates() const { return duplicates_; }

 private:
  struct Index;

  const OperatorRegistry* parent_;
  std::unique_ptr<Index> index_;
  std::vector<std::string_view> duplicates_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_REGISTRY_H_
