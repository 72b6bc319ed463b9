// Random convolutions, and their comparison with a plain loop.

#ifndef DOPPIO_TESTS_SUPPORT_CONV_FIXTURE_H_
#define DOPPIO_TESTS_SUPPORT_CONV_FIXTURE_H_

#include <cmath>
#include <cstring>

#include "doppio/base/integers.h"
#include "doppio/base/text.h"
#include "doppio/kernels/conv.h"
#include "tests/support/kernel_fixture.h"
#include "tests/support/plain_conv.h"

namespace doppio {

class ConvFixture : public KernelTest {
 protected:
  using ConvKernel = kernels::ConvKernel;
  using ConvShape = kernels::ConvShape;
  using FilterOrder = kernels::FilterOrder;
  using WindowAxis = kernels::WindowAxis;

  WindowAxis RandomAxis(int64_t kernel, int64_t stride, int64_t dilation, int64_t largest) {
    const int64_t span = (kernel - 1) * dilation + 1;
    WindowAxis axis = {.input = random().Between(span, span + largest),
                       .kernel = kernel,
                       .stride = stride,
                       .dilation = dilation,
                       .pad_begin = random().Between(0, kernel - 1),
                       .pad_end = random().Between(0, kernel - 1)};
    axis.output = (axis.input + axis.pad_begin + axis.pad_end - span) / stride + 1;
    return axis;
  }

  WindowAxis AnyAxis(int64_t largest) {
    return RandomAxis(random().Between(1, 4), random().Between(1, 3), random().Between(1, 2),
                      largest);
  }

  ConvShape RandomShape(int64_t groups, int64_t inputs, int64_t outputs) {
    return {.batch = random().Between(1, 2),
            .groups = groups,
            .input_channels = groups * inputs,
            .output_channels = groups * outputs,
            .input_stride = groups * inputs + (random().OneIn(3) ? 5 : 0),
            .output_stride = groups * outputs + (random().OneIn(3) ? 3 : 0),
            .filter_order = static_cast<FilterOrder>(random().Between(0, 1))};
  }

  std::unique_ptr<ConvKernel> Plan(const ConvShape& shape, bool transposed = false) {
    std::unique_ptr<ConvKernel> kernel;
    const auto& plan = transposed ? kernels::plan_conv_transpose : kernels::plan_conv;
    EXPECT_EQ(plan(context(), shape, kernel), KernelStatus::kOk);
    return kernel;
  }

  void Convolve(const ConvKernel& kernel, std::span<const float> filter,
                kernels::ConvOperands operands) {
    const auto packing = kernel.packing();
    const Guarded<float> packed(packing->bytes() / 4);
    ASSERT_EQ(packing->Pack(context(), filter.data(), packed.data()), KernelStatus::kOk);
    if (packing->reversible()) {
      const Guarded<float> recovered(std::ssize(filter));
      packing->Unpack(packed.data(), recovered.data());
      ASSERT_EQ(std::memcmp(recovered.data(), filter.data(), filter.size_bytes()), 0);
    }
    const Guarded<float> scratch(RoundUp(kernel.scratch_floats(), 2));
    operands.filter = packed.data();
    operands.given_filter = filter.data();
    operands.scratch = scratch.data();
    ASSERT_EQ(kernel.Run(context(), operands), KernelStatus::kOk);
  }

  // With a random epilogue. Channels between the pixels must stay as they were.
  testing::AssertionResult MatchesPlain(const ConvShape& shape, const ConvKernel& kernel,
                                        bool transposed = false, float tolerance = 2e-5F) {
    const auto floats = [&](int64_t pixels, int64_t stride, int64_t channels) {
      return random().Floats((shape.batch * pixels - 1) * stride + channels);
    };
    const Guarded<float> x =
        floats(shape.window.input_pixels(), shape.input_stride, shape.input_channels);
    if (random().OneIn(2)) {
      const auto is_small = [](float v) { return v < 0.2F; };
      std::ranges::replace_if(x, is_small, 0.0F);
    }
    const float size =
        2 / std::sqrt(static_cast<float>(shape.group_inputs() * shape.window.taps()));
    const Guarded<float> filter = random().Floats(
        shape.output_channels * shape.group_inputs() * shape.window.taps(), -size, size);
    for (int i = 0; i < bad_inputs_; ++i) {
      x[random().Between(0, std::ssize(x) - 1)] = i % 2 != 0 ? kNan : kInfinity;
    }
    if (bad_weight_) filter[random().Between(0, std::ssize(filter) - 1)] = kInfinity;
    const Guarded<float> y =
        floats(shape.window.output_pixels(), shape.output_stride, shape.output_channels);
    const Guarded<float> scale = random().Floats(shape.output_channels);
    const Guarded<float> shift = random().Floats(shape.output_channels);
    const Guarded<float> input_map = random().Floats(shape.input_channels);

    kernels::ConvOperands operands = {.x = x.data(), .filter = filter.data()};
    operands.input_map = {.scale = input_map.data(), .shift = input_map.data(), .low = 0};
    const int64_t terms = random().Between(0, 2);
    if (terms > 0) operands.epilogue.shift = shift.data();
    if (terms > 1) operands.epilogue.scale = scale.data();
    if (random().OneIn(2)) operands.epilogue.residual = y.data();
    if (random().OneIn(2)) operands.epilogue.low = -0.5F;
    if (random().OneIn(3)) operands.epilogue.high = 0.75F;

    std::vector<float> want(y.begin(), y.end());
    operands.y = want.data();
    PlainConv(shape, transposed, operands);
    operands.y = y.data();
    Convolve(kernel, filter, operands);
    const WindowAxis& axis = shape.window.width();
    return AllClose(y, want, tolerance)
           << Cat(": ", shape.input_channels, " to ", shape.output_channels, " channels in ",
                  shape.groups, " groups, width ", axis.input, ", kernel ", axis.kernel,
                  ", stride ", axis.stride);
  }

  void Spoil(int inputs, bool weight) {
    bad_inputs_ = inputs;
    bad_weight_ = weight;
  }

 private:
  int bad_inputs_ = 0;
  bool bad_weight_ = false;
};

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_CONV_FIXTURE_H_
