// Turning a blob into the records of a minidb.

#ifndef DOPPIO_OPERATORS_IO_WRITE_BLOBS_H_
#define DOPPIO_OPERATORS_IO_WRITE_BLOBS_H_

#include <string>

#include "doppio/base/draft_file.h"
#include "doppio/base/status.h"
#include "doppio/context/tensor.h"
#include "doppio/operators/io/requests.h"

namespace doppio {

absl::Status AppendBlobRecords(const std::string& name, const Tensor& blob, BlobFormat format,
                               DraftFile& file);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_WRITE_BLOBS_H_
