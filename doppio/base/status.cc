#include "doppio/base/status.h"

namespace doppio {

absl::Status MakeError(absl::StatusCode code, std::initializer_list<Piece> pieces) {
  return {code, CatPieces(pieces)};
}

}  // namespace doppio
