// Ranking boxes, and non-maximum suppression.

#ifndef DOPPIO_OPERATORS_DETECTION_SUPPRESSION_H_
#define DOPPIO_OPERATORS_DETECTION_SUPPRESSION_H_

#include <array>
#include <cstdint>
#include <vector>

#include "doppio/operators/detection/boxes.h"

namespace doppio {

struct Candidate {
  float score;
  int64_t index;
};

// Sorts by falling score, and keeps the first `limit` if that is positive. A NaN score becomes
// minus infinity.
void RankCandidates(std::vector<Candidate>& candidates, int64_t limit = 0);

// Intersection over union.
float Overlap(const BoxFormat& format, const Box& a, const Box& b);

// Greedy suppression. It is offered boxes best first, so that callers can stop when they have
// enough, and need never work out the rest.
class Suppressor {
 public:
  explicit Suppressor(float threshold) : threshold_(threshold) {}

  float threshold() const { return threshold_; }

  void Clear();

  // Keeps `box` unless it overlaps a kept one by more than the threshold.
  bool Admit(const BoxFormat& format, const Box& box);

 private:
  // Upright boxes by coordinate, so that the compiler compares several at once.
  struct Block {
    static constexpr int kSize = 16;
    std::array<float, kSize> x1, y1, x2, y2, area;
  };

  bool AdmitUpright(const BoxFormat& format, const Box& box);

  float threshold_;
  std::vector<Block> blocks_;
  int64_t upright_count_ = 0;
  std::vector<Box> rotated_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_DETECTION_SUPPRESSION_H_
