#include "doppio/python/kept_blobs.h"

#include <algorithm>
#include <utility>

namespace doppio::python {
namespace {

constexpr size_t kMostBytesAlwaysCopied = 64 << 10;

bool IsLarge(const Tensor& tensor) {
  return IsPlain(tensor.dtype()) && tensor.bytes() > kMostBytesAlwaysCopied;
}

}  // namespace

absl::Status KeptBlobs::Complete(Feeds& feeds) {
  for (const auto& [name, value] : feeds) {
    const auto [entry, is_new] = blobs_.try_emplace(name);
    Blob& blob = entry->second;
    if (IsLarge(value) && !is_new && !blob.was_left_out) {
      blob.copy = {};
    } else {
      DOPPIO_RETURN_IF_ERROR(blob.Assign(value));
    }
  }
  return feeds.size() < blobs_.size() ? AddMissing(feeds) : absl::OkStatus();
}

// In one order, so that requests which leave out different blobs share a compiled graph.
absl::Status KeptBlobs::AddMissing(Feeds& feeds) {
  std::ranges::sort(feeds, {}, &NamedTensor::name);
  Feeds all;
  NamedTensor* fed = feeds.data();
  for (auto& [name, blob] : blobs_) {
    if (fed != feeds.end() && fed->name == name) {
      all.push_back(*fed++);
      continue;
    }
    blob.was_left_out = true;
    DOPPIO_REQUIRE(blob.copy.defined(), "feed ", Quote(name),
                   " again: it is large and was in every request, so it was not kept; from now on "
                   "it will be");
    all.push_back({name, blob.copy});
  }
  feeds = std::move(all);
  return absl::OkStatus();
}

absl::Status KeptBlobs::Blob::Assign(const Tensor& value) {
  // Another thread's run may still be reading the old copy.
  if (copy.storage().use_count() == 1 && copy.spec() == value.spec()) return copy.CopyFrom(value);
  copy = {};
  DOPPIO_ASSIGN_OR_RETURN(copy, value.CopyTo(Device{}));
  return absl::OkStatus();
}

}  // namespace doppio::python
