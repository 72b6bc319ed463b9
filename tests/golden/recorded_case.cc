#include "tests/golden/recorded_case.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "doppio/base/file.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/operators/from_proto.h"
#include "doppio/proto/net.pb.h"

namespace doppio::golden {
namespace {

absl::Status ReadField(const proto::Argument& field, RecordedCase& recorded) {
  const std::string& name = field.name();
  if (field.has_n()) {
    DOPPIO_ASSIGN_OR_RETURN((name == "net" ? recorded.net : recorded.init), FromProto(field.n()));
  }
  for (const proto::TensorProto& message : field.tensors()) {
    DOPPIO_ASSIGN_OR_RETURN(Tensor tensor, FromProto(message));
    (name == "inputs" ? recorded.inputs : recorded.outputs).push_back({message.name(), tensor});
  }
  if (name == "refused") recorded.refused = true;
  if (name == "tolerance") recorded.tolerance = field.f();
  if (name == "slack") recorded.slack = field.f();
  return absl::OkStatus();
}

std::vector<double> Numbers(const Tensor& tensor) {
  return Visit<kPlainTypes>(tensor.dtype(), [&]<typename T>() {
    return std::vector<double>(tensor.values<T>().begin(), tensor.values<T>().end());
  });
}

double FiniteRootMeanSquare(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  double root_sum = 0;
  for (const double value : values) root_sum = std::hypot(root_sum, value);
  return root_sum / std::sqrt(std::max<size_t>(values.size(), 1));
}

template <typename T>
absl::Status CompareExactly(const Tensor& got, const Tensor& want) {
  for (int64_t i = 0; i < want.count(); ++i) {
    DOPPIO_REQUIRE(got.data<T>()[i] == want.data<T>()[i], "element ", i, " is ", got.data<T>()[i],
                   ", not ", want.data<T>()[i]);
  }
  return absl::OkStatus();
}

absl::Status CompareTensors(const Tensor& got, const Tensor& want, double tolerance, double slack) {
  DOPPIO_REQUIRE(got.spec() == want.spec(), "it is ", got.spec(), ", not ", want.spec());
  if (want.dtype() == DType::kString) return CompareExactly<std::string>(got, want);
  // A double cannot hold every int64.
  if (want.dtype() == DType::kInt64 && slack == 0) return CompareExactly<int64_t>(got, want);

  const bool is_real = (kRealTypes | DType::kHalf).contains(want.dtype());
  const std::vector<double> actual = Numbers(got);
  const std::vector<double> wanted = Numbers(want);
  const double typical = FiniteRootMeanSquare(wanted);
  for (size_t i = 0; i < wanted.size(); ++i) {
    double bound = want.dtype() == DType::kBool ? 0 : slack;
    if (is_real) bound += tolerance * std::max(std::abs(wanted[i]), typical) + 1e-7;
    const bool close = std::isfinite(wanted[i]) && std::abs(actual[i] - wanted[i]) <= bound;
    const bool same = actual[i] == wanted[i] || (std::isnan(actual[i]) && std::isnan(wanted[i]));
    DOPPIO_REQUIRE(close || same, "element ", i, " is ", actual[i], ", not ", wanted[i]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<RecordedCase>> ReadRecordedCases() {
  const char* moved = std::getenv("DOPPIO_GOLDEN_CASES");  // For a machine without the source.
  const char* folder = moved != nullptr ? moved : DOPPIO_SOURCE_DIR "/tests/golden/cases";
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  std::vector<RecordedCase> cases;
  for (const std::filesystem::path& file : files) {
    DOPPIO_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file));
    proto::NetDef list;
    DOPPIO_REQUIRE(list.ParseFromString(bytes), Quote(file.string()), " is damaged");
    for (const proto::OperatorDef& entry : list.op()) {
      cases.push_back({.family = file.stem(), .type = entry.type(), .name = entry.name()});
      for (const proto::Argument& field : entry.arg()) {
        DOPPIO_RETURN_IF_ERROR(Annotate(ReadField(field, cases.back()), entry.name()));
      }
    }
  }
  return cases;
}

absl::Status Compare(std::span<const NamedTensor> got, std::span<const NamedTensor> want,
                     double tolerance, double slack) {
  DOPPIO_REQUIRE(got.size() == want.size(), got.size(), " tensors, not ", want.size());
  for (size_t i = 0; i < want.size(); ++i) {
    DOPPIO_REQUIRE(got[i].name == want[i].name, Quote(got[i].name), ", not ", Quote(want[i].name));
    DOPPIO_RETURN_IF_ERROR(Annotate(CompareTensors(got[i].tensor, want[i].tensor, tolerance, slack),
                                    Quote(want[i].name)));
  }
  return absl::OkStatus();
}

void ForEachOperator(const NetDefinition& net,
                     const std::function<void(const OperatorDefinition&)>& visit) {
  for (const OperatorDefinition& op : net.operators) {
    visit(op);
    for (const Argument& argument : op.arguments) {
      if (argument.net) ForEachOperator(*argument.net, visit);
    }
  }
}

}  // namespace doppio::golden
