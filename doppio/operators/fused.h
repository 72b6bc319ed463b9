// The operators that only passes make, and what the two sides agree on.

#ifndef DOPPIO_OPERATORS_FUSED_H_
#define DOPPIO_OPERATORS_FUSED_H_

#include <string_view>

namespace doppio::fused {

// Conv, ConvTranspose and FC with an epilogue. They keep the arguments of their originals, and have
// all of these inputs, of which those after the filter may be absent.
inline constexpr std::string_view kConv = "FusedConv";
inline constexpr std::string_view kConvTranspose = "FusedConvTranspose";
inline constexpr std::string_view kFC = "FusedFC";
inline constexpr std::string_view kFCTransposed = "FusedFCTransposed";
enum Input : int {
  kX,
  kFilter,
  kShift,     // For each output channel.
  kScale,     // For each output channel.
  kWhole,     // See `kTotalChannels`.
  kResidual,  // Of the output's shape.
  // With these, a pointwise convolution first maps and clamps each input channel.
  kInputScale,
  kInputShift,
  kInputCount,
};

// clamp(X * scale + shift), for each index of `axis`, which is 1 or -1. Inputs: X, scale, shift.
inline constexpr std::string_view kAffine = "FusedAffine";

// Copies a channels-last image into a wider one. Inputs: X, and the optional whole.
inline constexpr std::string_view kPlaceChannels = "PlaceChannels";

// An LSTM layer, with the arguments of its LSTMUnit. Inputs: the input's part of the gates for all
// steps, the initial hidden and cell states, the recurrent weights and bias, and optional lengths.
// Outputs: all steps and the last step of the hidden state, and the same of the cell state.
inline constexpr std::string_view kLstm = "FusedLSTM";

// `BandOperator`s, the net `kMembers`, of which each reads the one before. Its inputs are the first
// one's first, and then the others of each in turn.
inline constexpr std::string_view kBandedChain = "BandedChain";

// The names of the arguments below start with this.
inline constexpr std::string_view kArgumentPrefix = "fused_";

inline constexpr std::string_view kMembers = "fused_members";
// For profiles: the multiply-adds of all members for each element of the result, in the first
// request.
inline constexpr std::string_view kProductsPerResult = "fused_products_per_result";

// Float arguments: the clamps.
inline constexpr std::string_view kLow = "fused_low";
inline constexpr std::string_view kHigh = "fused_high";
inline constexpr std::string_view kInputLow = "fused_input_low";
inline constexpr std::string_view kInputHigh = "fused_input_high";

// Set where a convolution's input is only some channels of X, from this one on.
inline constexpr std::string_view kFirstInput = "fused_first_input";

// A fused convolution's images are channels-last. This says whether its filter is too.
inline constexpr std::string_view kFilterIsNhwc = "fused_filter_is_nhwc";

// With these, the result is channels [first, first + channels) of an output that has the total. The
// other channels come from the input `whole`, or are left for later operators if that is absent.
inline constexpr std::string_view kTotalChannels = "fused_total_channels";
inline constexpr std::string_view kFirstChannel = "fused_first_channel";
inline constexpr std::string_view kChannels = "fused_channels";

}  // namespace doppio::fused

#endif  // DOPPIO_OPERATORS_FUSED_H_
