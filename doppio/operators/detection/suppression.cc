#include "doppio/operators/detection/suppression.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace doppio {
namespace {

// The length that two spans share. It has no branch, so loops over it are vectorised.
float SharedLength(float a_low, float a_high, float b_low, float b_high, float plus_one) {
  const float low = a_low > b_low ? a_low : b_low;
  const float high = a_high < b_high ? a_high : b_high;
  const float length = high - low + plus_one;
  return (length + std::abs(length)) / 2;
}

float OverUnion(float shared, float a_area, float b_area) {
  return shared / (a_area + b_area - shared);
}

}  // namespace

void RankCandidates(std::vector<Candidate>& candidates, int64_t limit) {
  for (Candidate& candidate : candidates) {
    if (std::isnan(candidate.score)) candidate.score = -std::numeric_limits<float>::infinity();
  }
  // Int8 models have many equal scores, whose order decides which boxes survive. Neither of these
  // algorithms is stable, but with the same standard library they leave the order that Caffe2 gets.
  const auto better = [](const Candidate& a, const Candidate& b) { return a.score > b.score; };
  if (limit <= 0 || limit >= std::ssize(candidates)) {
    std::ranges::sort(candidates, better);
  } else {
    std::partial_sort(candidates.begin(), candidates.begin() + limit, candidates.end(), better);
    candidates.resize(limit);
  }
}

float Overlap(const BoxFormat& format, const Box& a, const Box& b) {
  const float shared = format.rotated ? RotatedIntersection(a, b)
                                      : SharedLength(a[0], a[2], b[0], b[2], format.plus_one) *
                                            SharedLength(a[1], a[3], b[1], b[3], format.plus_one);
  return OverUnion(shared, format.Area(a), format.Area(b));
}

void Suppressor::Clear() {
  blocks_.clear();
  upright_count_ = 0;
  rotated_.clear();
}

bool Suppressor::Admit(const BoxFormat& format, const Box& box) {
  if (!format.rotated) return AdmitUpright(format, box);
  const bool is_clear = std::ranges::all_of(
      rotated_, [&](const Box& kept) { return Overlap(format, kept, box) <= threshold_; });
  if (is_clear) rotated_.push_back(box);
  return is_clear;
}

bool Suppressor::AdmitUpright(const BoxFormat& format, const Box& box) {
  const float area = format.Area(box);
  for (const Block& block : blocks_) {
    int clear = 0;
    for (int i = 0; i < Block::kSize; ++i) {
      const float shared = SharedLength(block.x1[i], block.x2[i], box[0], box[2], format.plus_one) *
                           SharedLength(block.y1[i], block.y2[i], box[1], box[3], format.plus_one);
      clear += OverUnion(shared, block.area[i], area) <= threshold_ ? 1 : 0;
    }
    if (clear != Block::kSize) return false;
  }

  // The box also fills the rest of its block, where a copy changes no answer.
  const int64_t slot = upright_count_++ % Block::kSize;
  Block& block = slot == 0 ? blocks_.emplace_back() : blocks_.back();
  for (int64_t i = slot; i < Block::kSize; ++i) {
    block.x1[i] = box[0];
    block.y1[i] = box[1];
    block.x2[i] = box[2];
    block.y2[i] = box[3];
    block.area[i] = area;
  }
  return true;
}

}  // namespace doppio
