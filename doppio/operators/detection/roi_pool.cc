// Pooling regions of a feature map in bins of whole pixels.

#include <algorithm>
#include <cmath>
#include <limits>

#include "doppio/operators/detection/regions.h"
#include "doppio/operators/detection/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

using kernels::RoiPooling;

struct PixelRange {
  PixelRange(float from, float to, int64_t size) : begin(Clip(from, size)), end(Clip(to, size)) {}

  static int64_t Clip(float position, int64_t size) {
    return position > 0 ? static_cast<int64_t>(std::min<double>(position, size)) : 0;
  }
  int64_t count() const { return std::max<int64_t>(end - begin, 0); }

  int64_t begin;
  int64_t end;
};

// Outputs are [region, channel, bin row, bin column]. The second one, if any, holds indices.
class BinnedRegions : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    DOPPIO_ASSIGN_OR_RETURN(Shape shape, FitRegions(in[0].shape(), in[1].shape(), pooling_));
    DOPPIO_REQUIRE(pooling_.indexed, "the regions ", in[1].shape(), " need an image index each");
    DOPPIO_ASSIGN_OR_RETURN(shape[1], OutputChannels());
    out[0] = in[0].WithShape(shape);
    if (out.has(1)) out[1] = out[0].WithDType(DType::kInt32);
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    const auto* rois = in[1].data<float>();
    DOPPIO_RETURN_IF_ERROR(CheckRegions(pooling_, rois));
    if (out[0].count() == 0) return absl::OkStatus();
    const int64_t region_size = out[0].shape().CountFrom(1);
    context.threads().Run(pooling_.rois, [&](int64_t roi, int /*thread*/) {
      PoolRegion(pooling_.BoxOf(rois, roi),
                 in[0].data<float>() + pooling_.ImageOf(rois, roi) * in[0].shape().CountFrom(1),
                 out[0].data<float>() + roi * region_size,
                 out.has(1) ? out[1].data<int32_t>() + roi * region_size : nullptr);
    });
    return absl::OkStatus();
  }

 protected:
  explicit BinnedRegions(const RoiPooling& pooling) : pooling_(pooling) {}

  const RoiPooling& pooling() const { return pooling_; }

 private:
  virtual absl::StatusOr<int64_t> OutputChannels() const { return pooling_.channels; }
  virtual void PoolRegion(const float* box, const float* x, float* y, int32_t* indices) const = 0;

  RoiPooling pooling_;
};

class RoiPool final : public BinnedRegions {
 public:
  explicit RoiPool(Arguments& args) : BinnedRegions(ReadRoiPooling(args)) {
    args.Require(args.ImageOrder() == Order::kNchw, "the order must be NCHW");
  }

 private:
  // Channels are taken a few at a time, since each one's maximum is a chain of dependent steps.
  static constexpr int64_t kPlanes = 8;

  PixelRange Bin(float from, float to, int64_t bin, int64_t bins, int64_t size) const {
    const float first = std::round(from * pooling().spatial_scale);
    const float last = std::round(to * pooling().spatial_scale);
    const float bin_size = std::max(last - first + 1, 1.0F) / static_cast<float>(bins);
    return {first + std::floor(static_cast<float>(bin) * bin_size),
            first + std::ceil(static_cast<float>(bin + 1) * bin_size), size};
  }

  void PoolRegion(const float* box, const float* x, float* y, int32_t* indices) const override {
    const RoiPooling& sizes = pooling();
    for (int64_t row = 0, bin = 0; row < sizes.pooled_height; ++row) {
      const PixelRange rows = Bin(box[1], box[3], row, sizes.pooled_height, sizes.height);
      for (int64_t column = 0; column < sizes.pooled_width; ++column, ++bin) {
        const PixelRange columns = Bin(box[0], box[2], column, sizes.pooled_width, sizes.width);
        int64_t c = 0;
        for (; c + kPlanes <= sizes.channels; c += kPlanes) {
          Maxima<kPlanes>(rows, columns, x + c * sizes.pixels(), y + c * sizes.bins() + bin);
        }
        for (; c < sizes.channels; ++c) {
          Maxima<1>(rows, columns, x + c * sizes.pixels(), y + c * sizes.bins() + bin);
        }
        for (c = 0; indices != nullptr && c < sizes.channels; ++c) {
          const int64_t at = c * sizes.bins() + bin;
          indices[at] = Find(rows, columns, x + c * sizes.pixels(), y[at]);
        }
      }
    }
  }

  template <int64_t kCount>
  void Maxima(PixelRange rows, PixelRange columns, const float* x, float* y) const {
    const RoiPooling& sizes = pooling();
    const bool is_empty = rows.count() == 0 || columns.count() == 0;
    float largest[kCount];
    std::fill_n(largest, kCount, is_empty ? 0 : std::numeric_limits<float>::lowest());
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
#pragma GCC unroll 8
        for (int64_t c = 0; c < kCount; ++c) {
          const float value = x[c * sizes.pixels() + row * sizes.width + column];
          largest[c] = value > largest[c] ? value : largest[c];
        }
      }
    }
    for (int64_t c = 0; c < kCount; ++c) y[c * sizes.bins()] = largest[c];
  }

  // The first pixel of the bin that has `value`, or -1.
  int32_t Find(PixelRange rows, PixelRange columns, const float* x, float value) const {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        const int64_t pixel = row * pooling().width + column;
        if (x[pixel] == value) return static_cast<int32_t>(pixel);
      }
    }
    return -1;
  }
};

// R-FCN's pooling (Dai et al., 2016): each bin averages a channel of its own.
class PsRoiPool final : public BinnedRegions {
 public:
  explicit PsRoiPool(Arguments& args)
      : BinnedRegions(ReadGroups(args)), output_channels_(args.Int("output_dim", 1)) {}

 private:
  static RoiPooling ReadGroups(Arguments& args) {
    const int64_t size = args.Int("group_size", 1);
    args.Require(size > 0, "group_size must be positive, not ", size);
    return {.pooled_height = size,
            .pooled_width = size,
            .spatial_scale = args.Float("spatial_scale", 1)};
  }

  absl::StatusOr<int64_t> OutputChannels() const override {
    const int64_t size = pooling().pooled_height;
    const int64_t needed = SaturatingMultiply(SaturatingMultiply(size, size), output_channels_);
    DOPPIO_REQUIRE(pooling().channels == needed, "group_size and output_dim need ", needed,
                   " channels, not ", pooling().channels);
    return output_channels_;
  }

  PixelRange Bin(float from, float to, int64_t bin, int64_t size) const {
    constexpr float kLeastExtent = 0.1F;
    const float start = std::round(from) * pooling().spatial_scale;
    const float end = (std::round(to) + 1) * pooling().spatial_scale;
    const float bin_size =
        std::max(end - start, kLeastExtent) / static_cast<float>(pooling().pooled_height);
    return {std::floor(start + static_cast<float>(bin) * bin_size),
            std::ceil(start + static_cast<float>(bin + 1) * bin_size), size};
  }

  void PoolRegion(const float* box, const float* x, float* y, int32_t* indices) const override {
    const RoiPooling& sizes = pooling();
    for (int64_t bin = 0; bin < sizes.bins(); ++bin) {
      const PixelRange rows = Bin(box[1], box[3], bin / sizes.pooled_width, sizes.height);
      const PixelRange columns = Bin(box[0], box[2], bin % sizes.pooled_width, sizes.width);
      const auto area = static_cast<float>(std::max<int64_t>(rows.count() * columns.count(), 1));
      for (int64_t c = bin; c < sizes.channels; c += sizes.bins()) {
        float sum = 0;
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          const float* line = x + c * sizes.pixels() + row * sizes.width;
          for (int64_t column = columns.begin; column < columns.end; ++column) sum += line[column];
        }
        y[c] = sum / area;
        if (indices != nullptr) indices[c] = static_cast<int32_t>(c);
      }
    }
  }

  int64_t output_channels_;
};

}  // namespace

void RegisterRoiPool(OperatorRegistry& registry) {
  const auto describe = [](Schema& schema, const char* indices) {
    schema.Input("X", DType::kFloat)
        .Input("rois", DType::kFloat)
        .Output("Y")
        .Output(indices, kOptional);
  };
  describe(registry.Add<RoiPool>("RoIPool", "The largest value in each region's bins."),
           "argmaxes");
  describe(registry.Add<RoiPool>("RoIPoolF", "Detectron's RoIPool. Not compared with Caffe2."),
           "argmaxes");
  describe(registry.Add<PsRoiPool>("PSRoIPool",
                                   "The mean of each region's bins, each from its own channel. "
                                   "Not compared with Caffe2."),
           "channels");
}

}  // namespace doppio
