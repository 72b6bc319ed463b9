// Recognising operators that scale and shift each channel.

#ifndef DOPPIO_GRAPH_PASSES_CHANNEL_MAP_H_
#define DOPPIO_GRAPH_PASSES_CHANNEL_MAP_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "doppio/graph/graph.h"

namespace doppio {

// The axis of an image along which a map varies.
struct ChannelAxis {
  int rank;  // Of the image.
  int axis;
  int64_t channels;
};

// x -> x * scale[channel] + shift[channel]
struct ChannelMap {
  explicit ChannelMap(int64_t channels) : scale(channels, 1), shift(channels, 0) {}

  // Follows this map with `next`.
  void Then(const ChannelMap& next);
  // Only then does one step keep infinities and NaNs where the separate steps had them.
  bool IsTame() const;

  std::vector<float> scale;
  std::vector<float> shift;
};

// The channels of a SpatialBN in test mode or an AffineChannel, or nothing for another operator.
std::optional<ChannelAxis> ChannelsOfNormalization(const Node& node);

// What `node` does to its input `operand`, if that is a constant map along `along`.
std::optional<ChannelMap> AsChannelMap(const Node& node, int operand, ChannelAxis along);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_PASSES_CHANNEL_MAP_H_
