// Kernels that scale and shift each channel, by given numbers or by measured ones.

#include "doppio/kernels/channel_norm.h"

#include <cmath>

#include "doppio/kernels/affine.h"
#include "doppio/kernels/cuda/lines.h"
#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/lrn.h"
#include "doppio/kernels/pixels.h"
#include "doppio/kernels/unary_functors.h"

namespace doppio::kernels::gpu {
namespace {

// y = map(x, outer, channel), with the channels along the axis.
template <typename Map>
KernelStatus MapChannels(Context& context, const AxisView& view, const float* x, float* y,
                         const Map& map) {
  const bool channels_last = view.inner == 1;
  const int64_t columns = channels_last ? view.size : view.inner;
  const QuadGrid grid(channels_last ? view.outer : view.outer * view.size, columns);
  const Divisor channels(view.size);
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    int64_t outer = at.row;
    const int64_t channel = channels_last ? at.column : channels.Peel(outer);
    const int64_t offset = at.row * columns + at.column;
    const Floats values = Floats::Load(x + offset, at.count);
    const Floats mapped = Floats::Of([&](int k) {
      return k < at.count ? map(values[k], outer, channels_last ? channel + k : channel) : 0.0F;
    });
    mapped.Store(y + offset, at.count);
  });
}

KernelStatus Affine(Context& context, const AxisView& view, const ChannelAffine& map,
                    const float* x, float* y) {
  return MapChannels(context, view, x, y,
                     [=] DOPPIO_DEVICE(float value, int64_t /*outer*/, int64_t c) {
                       return fn::Clip{map.low, map.high}(value * map.scale[c] + map.shift[c]);
                     });
}

KernelStatus StandardizePlanes(Context& context, const AxisView& view, const float* x,
                               const float* mean, const float* deviation, float* y) {
  return MapChannels(context, view, x, y,
                     [=] DOPPIO_DEVICE(float value, int64_t /*outer*/, int64_t c) {
                       return (value - mean[c]) / deviation[c];
                     });
}

KernelStatus BatchNorm(Context& context, const AxisView& view, const BatchNormalization& norm,
                       const float* x, float* y) {
  return MapChannels(
      context, view, x, y, [=] DOPPIO_DEVICE(float value, int64_t /*outer*/, int64_t c) {
        const float scale = norm.gamma[c] / std::sqrt(norm.variance[c] + norm.epsilon);
        return value * scale + (norm.beta[c] - norm.mean[c] * scale);
      });
}

struct Moments {
  float mean;
  float squares;  // The sum of the squared distances from the mean.
};

// Calls `use(line, mean, variance)` for each line. `partials` has room for every chunk.
template <typename Use>
KernelStatus MeasureLines(Context& context, const ChunkedLines& lines, const float* x,
                          Moments* partials, const Use& use) {
  const auto length = static_cast<float>(std::max<int64_t>(lines.length(), 1));
  const auto measure = [=] DOPPIO_DEVICE(int64_t index, const Team& team) {
    const ChunkedLines::Chunk chunk = lines.ChunkAt(index);
    const int64_t start = lines.Start(chunk.line);
    const auto element = [&](int64_t i) { return x[start + lines.Offset(chunk.begin + i)]; };
    const float mean = Sum<float>(team, chunk.count, element) /
                       static_cast<float>(chunk.count > 0 ? chunk.count : 1);
    const auto squares =
        Sum<float>(team, chunk.count, [&](int64_t i) { return fn::Sqr()(element(i) - mean); });
    team.Once([&] {
      if (lines.chunks() == 1) return use(index, mean, squares / length);
      partials[index] = {mean, squares};
    });
  };
  DOPPIO_KERNEL_TRY(ForEachLine(context, lines.chunks() * lines.lines(), lines.team(), measure));
  if (lines.chunks() == 1) return KernelStatus::kOk;

  const auto join = [=] DOPPIO_DEVICE(int64_t line, const Team& team) {
    const auto part = [&](int64_t chunk) { return partials[chunk * lines.lines() + line]; };
    const auto weight = [&](int64_t chunk) { return static_cast<float>(lines.ChunkLength(chunk)); };
    const float mean =
        Sum<float>(team, lines.chunks(), [&](int64_t i) { return weight(i) * part(i).mean; }) /
        length;
    const auto squares = Sum<float>(team, lines.chunks(), [&](int64_t i) {
      return part(i).squares + weight(i) * fn::Sqr()(part(i).mean - mean);
    });
    team.Once([&] { use(line, mean, squares / length); });
  };
  return ForEachLine(context, lines.lines(), TeamShape::For(lines.chunks()), join);
}

KernelStatus GroupNorm(Context& context, const GroupNormalization& norm, const float* x, float* y) {
  const bool has_statistics = norm.mean != nullptr || norm.inverse_deviation != nullptr;
  const int64_t groups = norm.batch * norm.groups;
  if (groups == 0 || (norm.channels * norm.pixels == 0 && !has_statistics)) {
    return KernelStatus::kOk;
  }
  const int64_t width = norm.channels / norm.groups;
  const int64_t outer_pixels = norm.channels_last ? norm.pixels : 1;
  const int64_t inner_pixels = norm.channels_last ? 1 : norm.pixels;
  const ChunkedLines lines(ReducedAxes()
                               .Append(norm.batch, false)
                               .Append(outer_pixels, true)
                               .Append(norm.groups, false)
                               .Append(width * inner_pixels, true));
  auto* const partials = context.Scratch<Moments>((lines.chunks() + 1) * groups);
  if (partials == nullptr) return KernelStatus::kOutOfMemory;
  auto* const scratch = reinterpret_cast<float*>(partials + lines.chunks() * groups);
  float* const means = norm.mean != nullptr ? norm.mean : scratch;
  float* const inverses =
      norm.inverse_deviation != nullptr ? norm.inverse_deviation : scratch + groups;

  const auto save = [=] DOPPIO_DEVICE(int64_t group, float mean, float variance) {
    means[group] = mean;
    inverses[group] = fn::Rsqrt()(variance + norm.epsilon);
  };
  DOPPIO_KERNEL_TRY(MeasureLines(context, lines, x, partials, save));

  const Divisor image_rows(outer_pixels);
  const Divisor group_channels(width);
  const auto standardize = [=] DOPPIO_DEVICE(float value, int64_t outer, int64_t c) {
    const int64_t group = image_rows.Divide(outer) * norm.groups + group_channels.Divide(c);
    const float scale = inverses[group] * (norm.gamma != nullptr ? norm.gamma[c] : 1);
    return (value - means[group]) * scale + (norm.beta != nullptr ? norm.beta[c] : 0);
  };
  return MapChannels(context, {norm.batch * outer_pixels, norm.channels, inner_pixels}, x, y,
                     standardize);
}

KernelStatus BatchNormTraining(Context& context, const AxisView& view,
                               const BatchNormalization& norm, const BatchTraining& training,
                               const float* x, float* y) {
  if (view.size == 0) return KernelStatus::kOk;
  const ChunkedLines lines(
      ReducedAxes().Append(view.outer, true).Append(view.size, false).Append(view.inner, true));
  auto* const partials = context.Scratch<Moments>((lines.chunks() + 1) * view.size);
  if (partials == nullptr) return KernelStatus::kOutOfMemory;
  auto* const variances = reinterpret_cast<float*>(partials + lines.chunks() * view.size);
  const float count = static_cast<float>(view.lines()) *
                      static_cast<float>(training.sums != nullptr ? training.batches : 1);

  const auto save = [=] DOPPIO_DEVICE(int64_t c, float mean, float variance) {
    const float kept = training.momentum;
    const float unbiased = count / (count - 1);
    variances[c] = variance;
    training.batch_mean[c] = mean;
    training.batch_inverse_deviation[c] = fn::Rsqrt()(variance + norm.epsilon);
    training.running_mean[c] = kept * norm.mean[c] + (1 - kept) * mean;
    training.running_variance[c] = kept * norm.variance[c] + (1 - kept) * unbiased * variance;
  };
  const auto use_totals = [=] DOPPIO_DEVICE(int64_t c) {
    const float mean = training.sums[c] / count;
    save(c, mean, training.sums_of_squares[c] / count - mean * mean);
  };
  DOPPIO_KERNEL_TRY(training.sums != nullptr ? ForEach(context, view.size, use_totals)
                                             : MeasureLines(context, lines, x, partials, save));
  return BatchNorm(context, view,
                   {norm.epsilon, norm.gamma, norm.beta, training.batch_mean, variances}, x, y);
}

KernelStatus Lrn(Context& context, const AxisView& view, const LrnOptions& options, const float* x,
                 float* y, float* base) {
  if (view.count() == 0) return KernelStatus::kOk;
  const float* source = x;
  if (x == y) {  // A thread reads what its neighbors write.
    auto* const copy = context.Scratch<float>(view.count());
    if (copy == nullptr) return KernelStatus::kOutOfMemory;
    DOPPIO_KERNEL_TRY(context.CopyBytes(x, copy, view.count() * sizeof(float)));
    source = copy;
  }
  const Divisor inner(view.inner);
  const Divisor channels(view.size);
  const float weight = options.alpha / static_cast<float>(options.size);
  return ForEach(context, view.count(), [=] DOPPIO_DEVICE(int64_t i) {
    int64_t outer = inner.Divide(i);
    const int64_t channel = channels.Peel(outer);
    const int64_t before = (options.size - 1) / 2;
    const int64_t last = Least(options.size - 1 - before, view.size - 1 - channel);
    float squares = 0;
    for (int64_t step = -Least(before, channel); step <= last; ++step) {
      squares += fn::Sqr()(source[i + step * view.inner]);
    }
    const float value = options.bias + weight * squares;
    if (base != nullptr) base[i] = value;
    y[i] = source[i] * std::pow(value, -options.beta);
  });
}

}  // namespace

void RegisterChannelNorm(KernelTable& table) {
  table.Add(affine, &Affine);
  table.Add(standardize_planes, &StandardizePlanes);
  table.Add(batch_norm, &BatchNorm);
  table.Add(batch_norm_training, &BatchNormTraining);
  table.Add(group_norm, &GroupNorm);
  table.Add(lrn, &Lrn);
}

}  // namespace doppio::kernels::gpu
