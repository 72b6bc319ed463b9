// What kernels share that reduce the lines of a tensor.

#ifndef DOPPIO_KERNELS_CUDA_LINES_H_
#define DOPPIO_KERNELS_CUDA_LINES_H_

#include <algorithm>
#include <cstdint>

#include "doppio/kernels/cuda/indexing.h"
#include "doppio/kernels/cuda/launch.h"
#include "doppio/kernels/reduce.h"

namespace doppio::kernels::gpu {

// The sum of `term(i)` for i in [0, count), for every lane.
template <typename T, typename Term>
DOPPIO_DEVICE T Sum(const Team& team, int64_t count, const Term& term) {
  return team.Fold(
      count, T{0}, [&](T total, int64_t i) { return total + term(i); },
      [](T a, T b) { return a + b; });
}

// A line has the elements that differ only along the reduced axes. Long lines are cut into chunks,
// so that a few of them still fill the GPU, and no thread's sum grows long and inexact.
class ChunkedLines {
 public:
  struct Chunk {
    int64_t line;
    int64_t begin;
    int64_t count;
  };

  explicit ChunkedLines(const ReducedAxes& axes) {
    int64_t strides[kMaxRank];
    int64_t stride = 1;
    for (int axis = axes.rank - 1; axis >= 0; --axis) {
      strides[axis] = stride;
      stride *= axes.sizes[axis];
    }
    for (int axis = 0; axis < axes.rank; ++axis) {
      (axes.reduced[axis] ? elements_ : starts_).Append(axes.sizes[axis], {strides[axis]});
    }
    const bool ends_in_kept = axes.rank > 0 && !axes.reduced[axes.rank - 1];
    team_ = TeamShape::For(length(), ends_in_kept ? axes.sizes[axes.rank - 1] : 1);
    chunk_length_ = team_.lanes * kLongestShare;
    chunks_ = std::max<int64_t>(DivideRoundingUp(length(), chunk_length_), 1);
    lines_ = Divisor(lines());
  }

  // Makes each line one chunk.
  ChunkedLines& Whole() {
    chunk_length_ = length();
    chunks_ = 1;
    return *this;
  }

  DOPPIO_HOST_DEVICE int64_t lines() const { return starts_.count(); }
  DOPPIO_HOST_DEVICE int64_t length() const { return elements_.count(); }
  DOPPIO_HOST_DEVICE int64_t chunks() const { return chunks_; }  // Of one line.
  TeamShape team() const { return team_; }

  // Element `i` of a line is at `Start(line) + Offset(i)`.
  DOPPIO_DEVICE int64_t Start(int64_t line) const { return starts_(line).first; }
  DOPPIO_DEVICE int64_t Offset(int64_t i) const { return elements_(i).first; }

  DOPPIO_DEVICE int64_t ChunkLength(int64_t chunk) const {
    return Least(chunk_length_, length() - chunk * chunk_length_);
  }
  // From an index into [chunks, lines].
  DOPPIO_DEVICE Chunk ChunkAt(int64_t index) const {
    const int64_t line = lines_.Peel(index);
    return {line, index * chunk_length_, ChunkLength(index)};
  }

 private:
  static constexpr int64_t kLongestShare = 64;  // Of one thread.

  StridedIndex<kMaxRank / 2> starts_;
  StridedIndex<kMaxRank / 2> elements_;
  Divisor lines_;
  TeamShape team_ = {};
  int64_t chunk_length_ = 0;
  int64_t chunks_ = 0;
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_LINES_H_
