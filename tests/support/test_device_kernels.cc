// The test device's kernels. Each keeps its arguments, and calls the CPU's later.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "doppio/kernels/affine.h"
#include "doppio/kernels/bilinear.h"
#include "doppio/kernels/cast.h"
#include "doppio/kernels/channel_norm.h"
#include "doppio/kernels/conv.h"
#include "doppio/kernels/copy_rows.h"
#include "doppio/kernels/elementwise.h"
#include "doppio/kernels/embedding.h"
#include "doppio/kernels/fill.h"
#include "doppio/kernels/gather.h"
#include "doppio/kernels/layer_norm.h"
#include "doppio/kernels/lrn.h"
#include "doppio/kernels/matmul.h"
#include "doppio/kernels/pairwise.h"
#include "doppio/kernels/pixels.h"
#include "doppio/kernels/pool.h"
#include "doppio/kernels/recurrent_unit.h"
#include "doppio/kernels/reduce.h"
#include "doppio/kernels/remap.h"
#include "doppio/kernels/roi_align.h"
#include "doppio/kernels/softmax.h"
#include "doppio/kernels/strided_copy.h"
#include "doppio/kernels/where.h"
#include "tests/support/test_device.h"

namespace doppio {
namespace kernels {
namespace {

// A copy of an argument, whose pointers are checked. Any word of a struct may be one.
template <typename T>
T Kept([[maybe_unused]] Context& context, T argument) {
// AddressSanitizer's shadow memory makes almost any pair of numbers a mapped address.
#if __has_builtin(__builtin_clear_padding) && !defined(__SANITIZE_ADDRESS__)
  __builtin_clear_padding(&argument);
  std::array<uintptr_t, sizeof(T) / sizeof(uintptr_t) + 1> words{};
  std::memcpy(words.data(), &argument, sizeof(T));
  for (const uintptr_t word : words) TestContext::Of(context).CheckReachable(word);
#endif
  return argument;
}

// A span is a list on the host.
template <typename T>
std::vector<T> Kept(Context& context, std::span<const T> list) {
  std::vector<T> kept;
  for (const T& element : list) kept.push_back(Kept(context, element));
  return kept;
}

template <const auto& kStub, typename... Args>
KernelStatus Deferred(Context& context, Args... arguments) {
  return TestContext::Of(context).Launch(
      [... kept = Kept(context, arguments)](Context& cpu) { return kStub(cpu, kept...); });
}

template <const auto&... kStubs>
void AddDeferred(KernelTable& table) {
  (table.Add(kStubs, &Deferred<kStubs>), ...);
}

KernelStatus RunProgram(Context& context, std::span<const Instruction> instructions, DType dtype,
                        int64_t count, const void* const* inputs, void* y) {
  size_t input_count = 0;
  for (const Instruction& instruction : instructions) {
    for (const Operand& operand : {instruction.a, instruction.b}) {
      if (operand.kind == Operand::Kind::kRegister) continue;
      input_count = std::max<size_t>(input_count, operand.index + 1);
    }
  }
  return TestContext::Of(context).Launch([=, program = Kept(context, instructions),
                                          x = Kept(context, std::span(inputs, input_count)),
                                          result = Kept(context, y)](Context& cpu) {
    return run_program(cpu, program, dtype, count, x.data(), result);
  });
}

// The filter as it was given follows the packed one, for the CPU kernels that read both.
class DeferredPacking final : public Packing {
 public:
  DeferredPacking(std::shared_ptr<const Packing> cpu, int64_t given_bytes)
      : cpu_(std::move(cpu)), given_bytes_(given_bytes) {}

  Key key() const override { return cpu_->key(); }
  int64_t bytes() const override { return cpu_->bytes() + given_bytes_; }
  KernelStatus Pack(Context& context, const void* original, void* packed) const override {
    return TestContext::Of(context).Launch([packing = cpu_, bytes = given_bytes_,
                                            from = Kept(context, original),
                                            to = Kept(context, packed)](Context& cpu) {
      std::memcpy(static_cast<char*>(to) + packing->bytes(), from, bytes);
      return packing->Pack(cpu, from, to);
    });
  }

 private:
  std::shared_ptr<const Packing> cpu_;
  int64_t given_bytes_;
};

class DeferredConv final : public ConvKernel {
 public:
  DeferredConv(std::unique_ptr<ConvKernel> cpu, const ConvShape& shape)
      : cpu_(std::move(cpu)),
        given_floats_(cpu_->reads_given_filter()
                          ? shape.output_channels * shape.group_inputs() * shape.window.taps()
                          : 0) {}

  std::shared_ptr<const Packing> packing() const override {
    return std::make_shared<DeferredPacking>(cpu_->packing(), given_floats_ * sizeof(float));
  }
  int64_t scratch_floats() const override { return cpu_->scratch_floats(); }
  KernelStatus Run(Context& context, const ConvOperands& operands) const override {
    ConvOperands kept = Kept(context, operands);
    kept.given_filter =
        static_cast<const float*>(kept.filter) + cpu_->packing()->bytes() / sizeof(float);
    return TestContext::Of(context).Launch(
        [kernel = cpu_, kept](Context& cpu) { return kernel->Run(cpu, kept); });
  }

 private:
  std::shared_ptr<ConvKernel> cpu_;
  int64_t given_floats_;
};

template <const auto& kStub>
KernelStatus PlanConv(Context& context, const ConvShape& shape,
                      std::unique_ptr<ConvKernel>& kernel) {
  std::unique_ptr<ConvKernel> planned;
  DOPPIO_KERNEL_TRY(kStub(TestContext::Of(context).cpu(), shape, planned));
  kernel = std::make_unique<DeferredConv>(std::move(planned), shape);
  return KernelStatus::kOk;
}

KernelTable DeferredKernels() {
  KernelTable table;
  AddDeferred<affine, arg_reduce, batch_norm, batch_norm_training, binary, cast, column_softmax,
              copy_rows, copy_strided, empty_sum, fill, float_to_half, gather, group_norm, gru_unit,
              half_to_float, layer_norm, lrn, lstm_unit, matmul, pack_bgra, pairwise, quantize_rows,
              pool, reduce, reduce_prefixes, remap, resize_bilinear, roi_align, softmax,
              standardize_planes, sum_bags, unary, unit_norm, unpack_bgra, where>(table);
  table.Add(run_program, &RunProgram);
  table.Add(plan_conv, &PlanConv<plan_conv>);
  table.Add(plan_conv_transpose, &PlanConv<plan_conv_transpose>);
  return table;
}

}  // namespace
}  // namespace kernels

const KernelTable& TestDeviceKernels() {
  static const KernelTable kTable = kernels::DeferredKernels();
  return kTable;
}

}  // namespace doppio
