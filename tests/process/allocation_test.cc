// A program of its own, since it replaces the global allocation functions.

#include <atomic>
#include <cstdlib>
#include <new>

#include "doppio/context/backend.h"
#include "doppio/context/cpu/cpu_backend.h"
#include "tests/support/nets.h"
#include "tests/support/random_net.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace doppio {
namespace {

// Tensors' memory does not come through the functions above.
class CountingAllocator final : public Allocator {
 public:
  DataPtr Allocate(size_t bytes, Device device) override {
    ++allocations;
    return CpuAllocator().Allocate(bytes, device);
  }
};

int64_t AllocationsOfAWarmRun(const Model& model, const Tensor& x,
                              const std::vector<std::string>& names, bool optimize, int threads) {
  BackendRegistry::Global().SetAllocator(DeviceType::kCpu, std::make_shared<CountingAllocator>());
  Predictor predictor = PredictorOf(model, optimize, threads);
  const std::vector<NamedTensor> inputs = {{"x", x}};
  std::vector<NamedTensor> outputs = predictor.Run(inputs, names).value();
  const int64_t cold = allocations;
  EXPECT_GT(cold, 0);
  const bool ok = predictor.RunInto(inputs, outputs).ok();
  const int64_t count = allocations - cold;
  EXPECT_TRUE(ok);
  return count;
}

TEST(WarmRun, AllocatesNothing) {
  TestRandom random;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const RandomNet net = MakeRandomNet(seed);
    const Tensor x = RandomTensor(random, {2, kRandomNetChannels, 30, 30});
    EXPECT_EQ(AllocationsOfAWarmRun(ModelOf(net.operators, net.weights), x, net.outputs,
                                    seed % 4 != 0, 1 + seed % 3),
              0)
        << "seed " << seed;
  }
}

TEST(WarmRun, AllocatesNothingForComputedShapes) {
  TestRandom random;
  const Model model =
      ModelOf({{"Shape", {"x"}, {"shape"}},
               {"Gather", {"shape", "zero"}, {"batch"}},
               {"Concat", {"batch", "rest"}, {"flat", "sizes"}, {IntArgument("axis", 0)}},
               {"Reshape", {"x", "flat"}, {"rows", "old"}},
               {"Softmax", {"rows"}, {"y"}}},
              {{"zero", TensorOf<int64_t>({1}, {0})}, {"rest", TensorOf<int64_t>({1}, {-1})}});
  EXPECT_EQ(AllocationsOfAWarmRun(model, RandomTensor(random, {2, 3, 4}), {"y"}, true, 1), 0);
}

}  // namespace
}  // namespace doppio
