// Self-registration fails in ways that only show in a program of its own: this one links the static
// library with --gc-sections, and uses it before `main` begins and after it ends.

#include <cstdlib>
#include <latch>
#include <thread>

#include "doppio/context/backend.h"
#include "doppio/graph/builtins.h"
#include "tests/support/nets.h"

namespace doppio {
namespace {

float RunRelu(const Tensor& x) {
  Predictor predictor = PredictorOf(ModelOf({{"Relu", {"x"}, {"y"}}}));
  return RunWith(predictor, {{"x", x}}).value()[0].tensor.data<float>()[0];
}

// Made before anything of Doppio's, and so destroyed after all of it.
struct EarlyAndLateUser {
  EarlyAndLateUser() {
    std::latch start(std::ssize(raced));
    std::vector<std::jthread> threads;
    for (float& result : raced) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        result = RunRelu(TensorOf<float>({1}, {3}));
      });
    }
    threads.clear();
    tensor = TensorOf<float>({1}, {5});
  }
  ~EarlyAndLateUser() {
    if (RunRelu(tensor) != 5) std::abort();
  }

  std::vector<float> raced = std::vector<float>(16);
  Tensor tensor;
};
const EarlyAndLateUser kUser;

TEST(Startup, FirstUseMayRaceInAGlobalConstructor) {
  EXPECT_EQ(kUser.raced, std::vector<float>(16, 3));
}

TEST(Startup, TheLinkerDropsNoOperatorOrKernel) {
  for (const char* name : {"Conv", "Int8Conv", "If", "SparseLengthsSum", "RoIAlign", "Save"}) {
    EXPECT_NE(BuiltinOperators().Find(name), nullptr) << name;
  }
  EXPECT_TRUE(BackendRegistry::Global().HasKernel(DeviceType::kCpu, KernelId("plan_conv")));
}

TEST(Startup, AnUnregisteredDeviceSaysSo) {
  EXPECT_TRUE(IsRefusal(CreateContext({DeviceType::kCustom}).status(), "no back end for custom"));
}

}  // namespace
}  // namespace doppio
