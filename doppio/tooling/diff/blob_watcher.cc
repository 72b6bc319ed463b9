#include "doppio/tooling/diff/blob_watcher.h"

#include <algorithm>
#include <memory>

#include "doppio/graph/model_core.h"

namespace doppio::tooling {
namespace {

std::map<std::string, std::vector<int>> WritersByName(const Model& model) {
  const std::shared_ptr<const NetDefinition> net(std::make_shared<Model>(model), &model.net());
  const Graph graph(net, model.core().environment());
  std::map<std::string, std::vector<int>> writers;
  for (const Node& node : graph.nodes) {
    for (const Value* output : node.outputs) writers[output->name].push_back(node.index);
  }
  return writers;
}

// Undoes what the passes did to the blob's layout.
absl::StatusOr<Tensor> CopyAsWritten(const Tensor& value, const Origin& origin) {
  if (!origin.channels_last && origin.channels == 0) return value.CopyTo(Device{});
  DOPPIO_ASSIGN_OR_RETURN(const Tensor image,
                          value.device().is_cpu() ? value : value.CopyTo(Device{}));
  const int last = image.rank() - 1;
  const int64_t stride = image.size(last);
  const int64_t channels = origin.channels > 0 ? origin.channels : stride;
  const int axis = origin.channels_last ? 1 : last;
  Shape shape = image.shape().Slice(0, last);
  const int64_t items = shape.Count(0, axis);
  const int64_t pixels = shape.CountFrom(axis);
  DOPPIO_ASSIGN_OR_RETURN(Tensor blob,
                          Tensor::Empty(image.WithShape(shape.Insert(axis, channels)), Device{}));
  if (blob.count() == 0) return blob;

  Visit<kTensorTypes>(image.dtype(), [&]<typename T>() {
    constexpr int64_t kPixelsAtOnce = 32;  // Their lines stay in cache from channel to channel.
    for (int64_t item = 0; item < items; ++item) {
      const T* from = image.data<T>() + item * pixels * stride + origin.first_channel;
      T* to = blob.data<T>() + item * channels * pixels;
      for (int64_t first = 0; first < pixels; first += kPixelsAtOnce) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          for (int64_t pixel = first; pixel < std::min(first + kPixelsAtOnce, pixels); ++pixel) {
            to[channel * pixels + pixel] = from[pixel * stride + channel];
          }
        }
      }
    }
  });
  return blob;
}

}  // namespace

std::map<BlobWrite, BlobWrite> PairWrites(const Model& first, const Model& second) {
  const std::map<std::string, std::vector<int>> in_first = WritersByName(first);
  std::map<BlobWrite, BlobWrite> pairs;
  for (const auto& [name, writers] : WritersByName(second)) {
    const auto twins = in_first.find(name);
    if (twins == in_first.end()) continue;
    const size_t paired = writers.size() == twins->second.size() ? writers.size() : 1;
    for (size_t back = 1; back <= paired; ++back) {
      pairs[{writers[writers.size() - back], name}] = {twins->second[twins->second.size() - back],
                                                       name};
    }
  }
  return pairs;
}

void BlobWatcher::AfterStep(const Step& step, std::span<Tensor* const> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value& value = *step.node().outputs[i];
    See(step, value, *outputs[i]);
    for (const Value* part : value.parts) See(step, *part, *outputs[i]);
  }
}

void BlobWatcher::See(const Step& step, const Value& value, const Tensor& tensor) {
  if (!status_.ok() || value.origin.writer < 0 || !kTensorTypes.contains(tensor.dtype())) return;
  // A blob may come again, transposed back or sliced out.
  const auto [write, is_new] = seen_.insert({value.origin.writer, value.name});
  if (!is_new || !Wants(*write, tensor)) return;
  absl::StatusOr<Tensor> blob = CopyAsWritten(tensor, value.origin);
  status_ = step.Explain(blob.status());
  if (blob.ok()) Take(*write, step.node(), *std::move(blob));
}

}  // namespace doppio::tooling
