#include "doppio/base/draft_file.h"
#include "doppio/operators/io/folder_policy.h"
#include "doppio/operators/io/register.h"
#include "doppio/operators/io/requests.h"
#include "doppio/operators/io/write_blobs.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class Save final : public Operator {
 public:
  explicit Save(Arguments& args) : environment_(args.environment()), request_(args) {}

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs /*out*/) override { return absl::OkStatus(); }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs /*out*/) override {
    DOPPIO_ASSIGN_OR_RETURN(const std::string path, ResolveForWriting(request_.path, environment_));
    DOPPIO_ASSIGN_OR_RETURN(DraftFile file, DraftFile::Create(path));
    for (int i = 0; i < in.size(); ++i) {
      const std::string& name = request_.names[i];
      DOPPIO_RETURN_IF_ERROR(Annotate(AppendBlobRecords(name, in[i], request_.formats[i], file),
                                      "cannot save ", Quote(name)));
    }
    return file.Commit();
  }

 private:
  const Environment& environment_;
  SaveRequest request_;
};

}  // namespace

void RegisterSave(OperatorRegistry& registry) {
  registry.Add<Save>("Save", "Writes blobs to a minidb file beneath a writable folder.")
      .Input("blobs", kTensorTypes | DType::kObject, kRepeated)
      .Is(kSideEffect);
}

}  // namespace doppio
