#include "doppio/kernels/cpu/int8/conv.h"

#include <algorithm>
#include <array>
#include <functional>

#include "doppio/kernels/cpu/even_parts.h"

namespace doppio::kernels {
namespace {

// Enough to pay for fetching a panel, and few enough that a block stays in the second-level cache.
constexpr int64_t kMaxBlockPixels = 252;
// A thread that gets fewer pixels than this shares the filter's panels instead.
constexpr int64_t kMinBlockPixels = 128;
constexpr int64_t kSmallestSharedProducts = 1 << 20;

Int8FilterLayout LayoutFor(const Int8ConvProblem& problem, const Int8Microkernel& microkernel) {
  const bool depthwise = IsDepthwise(problem);
  const WindowAxis& width = problem.window.width();
  const int64_t merged_taps = problem.groups == 1 && width.dilation == 1 ? width.kernel : 1;
  return {.groups = depthwise ? 1 : problem.groups,
          .group_outputs = depthwise ? problem.groups : problem.group_outputs,
          .segments = problem.window.taps() / merged_taps,
          .segment_length = merged_taps * problem.group_inputs,
          .lanes = microkernel.lanes,
          .panel_width = microkernel.panel_width,
          .depth = microkernel.depth,
          .weight_offset = microkernel.weight_offset};
}

// The elements that a last step or vector reads in vain: their weights are zero or unused.
int64_t Overread(const Int8ConvProblem& problem, const Int8FilterLayout& layout) {
  return IsDepthwise(problem) ? RoundUp(problem.groups, layout.lanes) - problem.groups
                              : layout.steps() * layout.depth - layout.segment_length;
}

}  // namespace

Int8Convolution::Int8Convolution(const Int8ConvProblem& problem, const Int8Microkernel& microkernel)
    : problem_(problem),
      microkernel_(microkernel),
      layout_(LayoutFor(problem, microkernel)),
      image_(problem, microkernel.element_bytes,
             Overread(problem, layout_) * microkernel.element_bytes),
      segment_offsets_(layout_.segments) {
  const int64_t merged_taps = problem.window.taps() / layout_.segments;
  for (int64_t segment = 0; segment < layout_.segments; ++segment) {
    segment_offsets_[segment] = image_.TapOffset(segment * merged_taps);
  }
}

std::shared_ptr<const Packing> Int8Convolution::filter_packing() const {
  return std::make_shared<Int8FilterPacking>(layout_);
}

KernelStatus Int8Convolution::Run(Context& context, const Int8ConvData& data) const {
  if (problem_.batch == 0) return KernelStatus::kOk;
  auto* scratch = context.Scratch<uint8_t>(scratch_bytes());
  if (scratch == nullptr && scratch_bytes() > 0) return KernelStatus::kOutOfMemory;
  context.NoteKernel(IsDepthwise(problem_) ? "int8 depthwise" : "int8 direct");
  RunIn(scratch, context.threads(), data);
  return KernelStatus::kOk;
}

void Int8Convolution::RunIn(uint8_t* scratch, ThreadPool& threads, const Int8ConvData& data) const {
  const uint8_t* image = image_.Stage(threads, data.x, scratch);
  const int64_t outputs = problem_.batch * problem_.window.output_pixels();
  const int64_t panels = layout_.panels();
  const int64_t products = SaturatingMultiply(outputs, layout_.sums_offset());
  const int64_t workers =
      std::clamp<int64_t>(products / kSmallestSharedProducts, 1, threads.size());

  int64_t blocks = DivideRoundingUp(outputs, kMaxBlockPixels);
  int64_t slices = 1;
  if (outputs >= workers * kMinBlockPixels || panels < workers) {
    blocks = std::min(RoundUp(blocks, workers), outputs);
  } else {
    slices = std::min(panels, 4 * workers);
  }
  threads.Run(slices * blocks, [&](int64_t task, int /*thread*/) {
    const Stretch block = EvenPart(outputs, blocks, task % blocks);
    const Stretch slice = EvenPart(panels, slices, task / blocks);
    RunBlock(data, image, {block.first, block.end()}, {slice.first, slice.end()});
  });
}

void Int8Convolution::RunBlock(const Int8ConvData& data, const uint8_t* image, Range outputs,
                               Range panels) const {
  std::array<const uint8_t*, kMaxBlockPixels> pixel_storage;
  std::array<TapRange, kMaxBlockPixels> useful_segments;
  std::array<uint32_t, kMaxBlockPixels> pixel_terms = {};
  std::array<uint32_t, Int8PanelTask::kMaxWidth> channel_terms = {};
  const std::span pixels(pixel_storage.data(), outputs.end - outputs.begin);
  image_.Locate(image, outputs.begin, pixels, problem_.window.taps() / layout_.segments,
                useful_segments.data());

  const bool depthwise = IsDepthwise(problem_);
  const auto pixel_factor =
      static_cast<uint32_t>(depthwise ? 0 : layout_.weight_offset - problem_.filter_zero_point);
  const int64_t y_stride = layout_.groups * layout_.group_outputs;
  int64_t summed_group = -1;
  for (int64_t index = panels.begin; index < panels.end; ++index) {
    const Int8FilterLayout::Panel panel = layout_.panel(index);
    const int64_t first_input =
        depthwise ? panel.first_channel : panel.group * problem_.group_inputs;
    const int64_t first_output = outputs.begin * y_stride + panel.first_channel;
    const Int8PanelTask task = {
        .problem = &problem_,
        .pixels = pixels,
        .segment_offsets = segment_offsets_,
        .useful_segments = useful_segments.data(),
        .input_offset = first_input * microkernel_.element_bytes,
        .segment_length = layout_.segment_length,
        .weights = static_cast<const uint8_t*>(data.packed_filter) + panel.offset,
        .segment_weight_bytes = panel.width * layout_.steps() * layout_.depth,
        .channels = panel.channels,
        .pixel_terms = pixel_factor != 0 ? pixel_terms.data() : nullptr,
        .channel_terms = channel_terms.data(),
        .residual = problem_.residual ? data.residual + first_output : nullptr,
        .y = data.y + first_output,
        .y_stride = y_stride};
    if (pixel_factor != 0 && panel.group != summed_group) {
      microkernel_.sum_inputs(task, pixel_factor, pixel_terms.data());
      summed_group = panel.group;
    }
    ComputeChannelTerms(layout_, panel, problem_.input_zero_point, problem_.filter_zero_point, data,
                        channel_terms.data());
    microkernel_.run(task);
  }
}

void ComputeChannelTerms(const Int8FilterLayout& layout, const Int8FilterLayout::Panel& panel,
                         int32_t input_zero_point, int32_t filter_zero_point,
                         const Int8ConvData& data, uint32_t* terms) {
  const auto* weight_sums = reinterpret_cast<const uint32_t*>(
      static_cast<const uint8_t*>(data.packed_filter) + layout.sums_offset());
  const auto zero_sum = static_cast<uint32_t>(layout.channel_weights() * filter_zero_point);
  const auto input_zero = static_cast<uint32_t>(input_zero_point);
  const int32_t* const bias = data.bias != nullptr ? data.bias + panel.first_channel : nullptr;
  const int64_t channels = panel.channels;
  std::transform(weight_sums + panel.first_channel, weight_sums + panel.first_channel + channels,
                 terms, [&](uint32_t sum) { return input_zero * (zero_sum - sum); });
  if (bias != nullptr) std::transform(terms, terms + channels, bias, terms, std::plus());
}

}  // namespace doppio::kernels
