// The structure-aware target: its inputs are cases.

#include <cstdio>
#include <cstdlib>

#include "doppio/graph/builtins.h"
#include "tests/fuzz/cases.h"
#include "tests/fuzz/mutations.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/trial.h"

namespace doppio::fuzz {
namespace {

Case ParseCase(std::string_view input) {
  Case parsed;
  if (!parsed.ParseFromArray(input.data(), static_cast<int>(input.size()))) parsed.Clear();
  return parsed;
}

absl::Status CheckCase(std::string_view input) {
  const Case subject = ParseCase(input);
  static const bool shows = std::getenv("DOPPIO_SHOW_CASE") != nullptr;
  if (shows) std::fprintf(stderr, "cases { %s }\n", subject.ShortDebugString().c_str());
  return TryCase(subject);
}

std::vector<std::string> CaseSeeds() {
  std::vector<Case> cases = SeedCases();
  if (const char* path = std::getenv("DOPPIO_MORE_CASES")) {
    for (Case& more : ReadCases(path)) cases.push_back(std::move(more));
  }
  std::vector<std::string> seeds;
  for (Case& seed : cases) {
    seed.clear_outputs();
    seed.clear_error();
    seeds.push_back(seed.SerializeAsString());
  }
  return seeds;
}

std::string MutateCase(std::string_view input, uint64_t seed) {
  // Repeats set the odds.
  constexpr Mutation kMutations[] = {
      ChangeShape,          ChangeShape,         ChangeShape,         ChangeSizeEverywhere,
      ChangeSizeEverywhere, ChangeElement,       ChangeElement,       ChangeElement,
      ChangeElementType,    ChangeArgument,      ChangeArgument,      ChangeArgument,
      ChangeArgument,       ChangeConnection,    ChangeOperatorType,  AppendOperator,
      AppendSeedCase,       ChangeCircumstances, ChangeCircumstances, EmptyAxisAndChangeArgument};
  Dice dice(seed);
  // libFuzzer piles changes up, and most cases that are broken once stay refused.
  Case subject = dice.OneIn(4) ? dice.Pick(SeedCases()) : ParseCase(input);
  dice.Pick(kMutations)(dice, subject);
  return subject.SerializeAsString();
}

void ReportReach() {
  const std::vector<const Schema*> schemas = BuiltinOperators().List();
  std::vector<std::string> unreached;
  for (const Schema* schema : schemas) {
    if (!OperatorsRun().contains(schema->name())) unreached.emplace_back(schema->name());
  }
  const std::string line =
      Cat("reached: ", schemas.size() - unreached.size(), " of ", schemas.size(),
          " operators have run", unreached.empty() ? "" : "; not ", QuoteAll(unreached, 50), "\n");
  std::fputs(line.c_str(), stderr);
}

}  // namespace

Target OperatorTarget() { return {"operators", &CheckCase, &CaseSeeds, &MutateCase, &ReportReach}; }

}  // namespace doppio::fuzz
