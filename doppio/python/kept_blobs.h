// What one request to Caffe2's Predictor leaves for the next.

#ifndef DOPPIO_PYTHON_KEPT_BLOBS_H_
#define DOPPIO_PYTHON_KEPT_BLOBS_H_

#include <map>
#include <string>

#include "absl/container/inlined_vector.h"
#include "doppio/context/tensor.h"

namespace doppio::python {

using Feeds = absl::InlinedVector<NamedTensor, 2>;

// A fed blob stays until it is fed again, whatever the caller does to its array meanwhile. The GIL
// guards it.
class KeptBlobs {
 public:
  // Keeps `feeds`, and adds the kept blobs that they leave out.
  absl::Status Complete(Feeds& feeds);
  absl::Status Keep(const std::string& name, const Tensor& value) {
    return blobs_[name].Assign(value);
  }

  bool Has(const std::string& name) const { return blobs_.contains(name); }

 private:
  struct Blob {
    absl::Status Assign(const Tensor& value);

    Tensor copy;  // Undefined for a large one of every request, which is spared the copy.
    bool was_left_out = false;
  };

  absl::Status AddMissing(Feeds& feeds);

  std::map<std::string, Blob> blobs_;
};

}  // namespace doppio::python

#endif  // DOPPIO_PYTHON_KEPT_BLOBS_H_
