// Ways to change one thing in a case. Each does nothing to a case that has no such thing.

#ifndef DOPPIO_TESTS_FUZZ_MUTATIONS_H_
#define DOPPIO_TESTS_FUZZ_MUTATIONS_H_

#include "tests/fuzz/case.pb.h"
#include "tests/fuzz/dice.h"

namespace doppio::fuzz {

using Mutation = void (*)(Dice& dice, Case& subject);

// Of tensors, which keep as many elements as their shapes say.
void ChangeShape(Dice& dice, Case& subject);
void ChangeSizeEverywhere(Dice& dice, Case& subject);  // So that the tensors still fit together.
void EmptyAxisAndChangeArgument(Dice& dice, Case& subject);  // Any number divides such an axis.
void ChangeElement(Dice& dice, Case& subject);
void ChangeElementType(Dice& dice, Case& subject);

// Of nets.
void ChangeArgument(Dice& dice, Case& subject);
void ChangeConnection(Dice& dice, Case& subject);
void ChangeOperatorType(Dice& dice, Case& subject);
void AppendOperator(Dice& dice, Case& subject);  // Any of the registry, made from its schema.
void AppendSeedCase(Dice& dice, Case& subject);

// Of how it runs: what is a weight, what came before, and on which kernels.
void ChangeCircumstances(Dice& dice, Case& subject);

// Changes, adds or removes a byte, or cuts the end off.
void ChangeByte(Dice& dice, std::string& bytes);

// Its inputs and weights.
std::vector<proto::TensorProto*> TensorsOf(Case& subject);

}  // namespace doppio::fuzz

#endif  // DOPPIO_TESTS_FUZZ_MUTATIONS_H_
