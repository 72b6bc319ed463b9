// A matrix cut into panels of columns, each stored row after row.

#ifndef DOPPIO_KERNELS_CPU_CONV_PANELS_H_
#define DOPPIO_KERNELS_CPU_CONV_PANELS_H_

#include <algorithm>
#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/kernels/conv.h"
#include "doppio/kernels/cpu/conv/tile.h"
#include "doppio/kernels/cpu/even_parts.h"
#include "doppio/kernels/filter_strides.h"

namespace doppio::kernels {

// As few panels as will do, of whole vectors and of nearly equal width.
class Panels {
 public:
  Panels(int64_t columns, int lanes, int64_t most_vectors)
      : columns_(columns),
        lanes_(lanes),
        vectors_(DivideRoundingUp(columns, lanes)),
        count_(DivideRoundingUp(vectors_, most_vectors)) {}

  struct Panel {
    int64_t begin;
    int width;
    int columns;  // The rest of the width is zeros.
  };

  Panel operator[](int64_t index) const {
    const Stretch vectors = EvenPart(vectors_, count_, index);
    const int64_t begin = vectors.first * lanes_;
    const int64_t width = vectors.count * lanes_;
    return {begin, static_cast<int>(width), static_cast<int>(std::min(width, columns_ - begin))};
  }

  int64_t count() const { return count_; }
  int64_t columns() const { return columns_; }
  int64_t vectors() const { return vectors_; }
  int64_t padded_columns() const { return vectors_ * lanes_; }
  int widest() const { return (*this)[0].width; }

 private:
  int64_t columns_;
  int lanes_;
  int64_t vectors_;
  int64_t count_;
};

// Index `i` of an axis that stands for two of a tensor's.
struct SplitAxis {
  static SplitAxis Plain(int64_t size, int64_t stride) { return {size, size, stride, 0}; }
  bool is_plain() const { return inner == size; }
  int64_t OffsetOf(int64_t i) const { return i / inner * outer_stride + i % inner * inner_stride; }

  int64_t size;
  int64_t inner;
  int64_t inner_stride;
  int64_t outer_stride;
};

// Where the elements of a matrix are in its tensor.
struct MatrixLayout {
  SplitAxis rows;
  SplitAxis columns;
};

// One group of a filter, with a row for each tap and input channel, in that order.
MatrixLayout FilterMatrix(const ConvShape& shape);

// Copies a panel's columns of `matrix` to `packed`.
void PackPanel(const TileRoutines& routines, const MatrixLayout& layout, Panels::Panel panel,
               const float* matrix, float* packed);

class PairingNotes;

// Packs `groups` matrices that follow one another, each panel after panel. Whether all the elements
// are finite is noted at the end, since only then may products with a zero be skipped.
class PanelPacking final : public Packing {
 public:
  PanelPacking(int64_t groups, const MatrixLayout& layout, const Panels& panels,
               bool for_pairing = false)
      : groups_(groups), layout_(layout), panels_(panels), for_pairing_(for_pairing) {}

  Key key() const override;
  int64_t bytes() const override;
  KernelStatus Pack(Context& context, const void* original, void* packed) const override;
  bool reversible() const override { return true; }
  void Unpack(const void* packed, void* original) const override;
  bool packs_in_place() const override;

  const Panels& panels() const { return panels_; }
  int64_t depth() const { return layout_.rows.size; }
  int64_t floats() const { return groups_ * depth() * panels_.padded_columns(); }
  int64_t OffsetOf(int64_t group, Panels::Panel panel) const {
    return (group * panels_.padded_columns() + panel.begin) * depth();
  }
  bool AllFinite(const void* packed) const {
    return static_cast<const float*>(packed)[floats()] != 0;
  }
  bool for_pairing() const { return for_pairing_; }
  PairingNotes NotesOn(const void* packed, int64_t group) const;

 private:
  int64_t NotesOffset(int64_t group) const;

  int64_t groups_;
  MatrixLayout layout_;
  Panels panels_;
  bool for_pairing_;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_PANELS_H_
