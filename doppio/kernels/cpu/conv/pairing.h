// The weights' side of a paired product (paired.h): what packing notes of a matrix.

#ifndef DOPPIO_KERNELS_CPU_CONV_PAIRING_H_
#define DOPPIO_KERNELS_CPU_CONV_PAIRING_H_

#include <cstdint>
#include <functional>

#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/conv/paired.h"
#include "doppio/kernels/cpu/conv/panels.h"

namespace doppio::kernels {

// The time of a row's paired product over that of a plain one, with the balancing of the row.
double PairedTimeRatio(int64_t depth, int64_t vectors);

// Whether a matrix of this size is packed for paired products.
bool PairingPays(const Context& context, int64_t depth, int64_t columns);

Panels PanelsFor(const Context& context, int64_t columns, bool for_pairing);

// A view of the notes on one matrix, which follow the panels in a packed filter.
class PairingNotes {
 public:
  using PanelFinder = std::function<float*(Panels::Panel)>;

  static int64_t Floats(int64_t depth, const Panels& panels);

  // Fills in `notes`. Scales up columns that are much shorter than others, which loses no bit.
  static void Take(const PairedRoutines& routines, int64_t depth, const Panels& panels,
                   const PanelFinder& find, float* notes);

  PairingNotes() = default;  // Of a matrix that is not packed for pairing.
  PairingNotes(const float* notes, const Panels& panels)
      : notes_(notes), columns_(panels.padded_columns()) {}

  bool pairable() const { return notes_ != nullptr && notes_[kTarget] != 0; }

  // For `RowsToBalance`.
  float target() const { return notes_[kTarget]; }
  const float* trust() const { return notes_[kHasWeakRows] != 0 ? Array(kTrust) : nullptr; }

  // For `PanelProduct`. Any product with these panels needs the factors, unless they are null.
  const float* column_terms(Panels::Panel panel) const { return Array(kTerms) + panel.begin; }
  const float* column_factors(Panels::Panel panel) const {
    return pairable() && notes_[kHasFactors] != 0 ? Array(kFactors) + panel.begin : nullptr;
  }

 private:
  class Taker;

  enum Header : uint8_t { kTarget, kHasWeakRows, kHasFactors };
  static constexpr int kHeaderFloats = 16;
  enum ArrayIndex : uint8_t { kTerms, kFactors, kTrust };

  const float* Array(ArrayIndex index) const { return notes_ + kHeaderFloats + index * columns_; }

  const float* notes_ = nullptr;
  int64_t columns_ = 0;
};

// Rows of A, made ready for paired products with one matrix.
class BalancedRows {
 public:
  static int64_t Floats(int64_t rows, int64_t depth) {
    return rows * RoundUp(depth, kLineFloats) + 2 * RoundUp(rows, kLineFloats);
  }

  BalancedRows() = default;  // Rows that are multiplied as they are.
  // They stay as they are if they do not suit the matrix.
  BalancedRows(const PairedRoutines& routines, const PairingNotes& notes, RowsToBalance rows,
               float* scratch);

  bool is_paired() const { return multiply_paired_ != nullptr; }

  void Multiply(const TileRoutines& tiles, const PairingNotes& notes, Panels::Panel panel,
                PanelProduct& product) const {
    if (!is_paired()) return tiles.multiply(product);
    Balance balance = balance_;
    balance.column_terms = notes.column_terms(panel);
    product.balance = &balance;
    multiply_paired_(product);
    product.balance = nullptr;
  }

 private:
  void (*multiply_paired_)(const PanelProduct&) = nullptr;
  Balance balance_ = {};
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_PAIRING_H_
