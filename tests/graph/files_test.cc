// Checkpoints, predictor files and folders, and what Load and Save may touch.

#include <google/protobuf/text_format.h>
#include <lmdb.h>

#include <cstring>
#include <fstream>

#include "doppio/base/file.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/graph/predictor.h"
#include "doppio/operators/from_proto.h"
#include "doppio/operators/io/name_pattern.h"
#include "doppio/operators/io/read_blobs.h"
#include "doppio/proto/blob.pb.h"
#include "doppio/proto/minidb.h"
#include "tests/support/operator_fixture.h"
#include "tests/support/scratch_folder.h"

namespace doppio {
namespace {

std::string MinidbRecord(std::string_view key, const std::string& value) {
  return proto::MinidbRecordHead(key, value.size()) + value;
}

namespace fs = std::filesystem;

constexpr std::string_view kPredictNet = R"(op { type: "Mul" input: ["x", "w"] output: "y" })";
constexpr std::string_view kInitNet = R"(op { type: "GivenTensorFill" output: "w"
    arg { name: "shape" ints: 2 } arg { name: "values" floats: [2, 3] } })";

template <typename Message>
std::string Binary(std::string_view text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(std::string(text), &message));
  return message.SerializeAsString();
}

std::string Record(std::string_view key, std::string_view blob) {
  return MinidbRecord(key, Binary<proto::BlobProto>(blob));
}

// Element `index` of w = [2, 3].
std::string Chunk(int index) {
  return Cat("type: 'Tensor' tensor { dims: 2 float_data: ", index + 2, " segment { begin: ", index,
             " end: ", index + 1, " } }");
}

std::string Checkpoint() { return Record("w#%1", Chunk(1)) + Record("w#%0", Chunk(0)); }

class Files : public ScratchFolderTest {
 protected:
  // Succeeds if the model's one output is [10, 100] times [2, 3].
  static absl::Status Multiplies(const std::string& path, const std::string& init_path = "") {
    DOPPIO_ASSIGN_OR_RETURN(const Model model, Model::Load(path, init_path));
    DOPPIO_ASSIGN_OR_RETURN(Predictor predictor, Predictor::Create(model, {.threads = 1}));
    const NamedTensor x = {"x", TensorOf<float>({2}, {10, 100})};
    DOPPIO_ASSIGN_OR_RETURN(const auto outputs, predictor.Run({&x, 1}));
    DOPPIO_REQUIRE(outputs.size() == 1 &&
                       std::ranges::equal(outputs[0].tensor.values<float>(), std::array{20, 300}),
                   "the result is wrong");
    return absl::OkStatus();
  }

  static absl::Status WithCheckpoint(std::string_view content) {
    return Multiplies(Write("predict", kPredictNet), Write("weights", content));
  }

  absl::Status RunNet(std::string_view text) {
    return workspace_.RunNetOnce(ParseNet(text).value());
  }

  absl::Status Save(std::string_view db) {
    return RunNet(Cat(kInitNet, R"(op { type: "Save" input: "w" arg { name: "db" s: ")", db,
                      R"(" } arg { name: "db_type" s: "minidb" }
                             arg { name: "absolute_path" i: 1 } })"));
  }
  static std::string LoadAll(std::string_view db) {
    return Cat(R"(op { type: "Load" arg { name: "db" s: ")", db,
               R"(" } arg { name: "load_all" i: 1 } })");
  }

  Workspace workspace_;
};

TEST_F(Files, ChunksComeInAnyOrder) {
  EXPECT_EQ(WithCheckpoint(Checkpoint()), absl::OkStatus());
  EXPECT_EQ(WithCheckpoint(Checkpoint() + "\r\n"), absl::OkStatus());
}

TEST_F(Files, DamagedCheckpointsAreRefused) {
  EXPECT_TRUE(IsRefusal(WithCheckpoint(Record("w#%1", Chunk(1))), "elements 0 to 1 is missing"));
  EXPECT_TRUE(IsRefusal(WithCheckpoint(Checkpoint() + Record("w#%1", Chunk(1))), "stored twice"));
  EXPECT_TRUE(IsRefusal(WithCheckpoint(Record("w#%2", Chunk(2))), "not within"));
  EXPECT_TRUE(IsRefusal(WithCheckpoint(Checkpoint().substr(0, 20)), "cut short"));
  EXPECT_TRUE(IsRefusal(WithCheckpoint(Record("w", "type: 'Tensor' tensor { dims: 2 }")),
                        "blob 'w': as float32[2]: it has 0 elements of 2"));
  EXPECT_TRUE(IsRefusal(
      WithCheckpoint(Record("w", "type: 'Tensor' tensor { dims: 1000000000 segment { end: 0 } }")),
      "too short"));
}

// Long runs of floats bypass protobuf, so here it is the reference.
class FloatRecords : public Files {
 protected:
  static constexpr int64_t kCount = 5000;

  static proto::BlobProto Message() {
    proto::BlobProto message;
    message.set_name("w");
    message.set_type("Tensor");
    proto::TensorProto& tensor = *message.mutable_tensor() = ToProto(Counting({kCount})).value();
    tensor.set_name("w");
    tensor.mutable_segment()->set_begin(0);
    tensor.mutable_segment()->set_end(kCount);
    return message;
  }

  static void ExpectToReadAsProtobufDoes(const std::string& value) {
    proto::BlobProto message;
    const bool parses = message.ParseFromString(value) && message.has_type();
    if (parses && message.type() != "Tensor") return;
    const absl::StatusOr<Tensor> expected =
        parses ? FromProto(message.tensor()) : Invalid("damaged");
    const auto blobs = ParseBlobs(MinidbRecord("w", value));
    ASSERT_EQ(blobs.ok(), expected.ok()) << blobs.status() << expected.status();
    if (!expected.ok()) return;
    const Tensor& read = blobs->at(0).tensor;
    ASSERT_EQ(read.spec(), expected->spec());
    EXPECT_EQ(std::memcmp(read.raw_data(), expected->raw_data(), read.bytes()), 0);
  }
};

TEST_F(FloatRecords, AreWrittenAsProtobufWritesThem) {
  ASSERT_TRUE(workspace_.FeedBlob("w", Counting({kCount})).ok());
  ASSERT_EQ(RunNet(R"(op { type: "Save" input: "w" arg { name: "db" s: "saved" }
                           arg { name: "db_type" s: "minidb" } })"),
            absl::OkStatus());
  EXPECT_EQ(ReadFile("saved").value(), MinidbRecord("w#%0", Message().SerializeAsString()));
}

TEST_F(FloatRecords, AreReadAsProtobufReadsThemWhateverSurroundsTheFloats) {
  const std::string value = Message().SerializeAsString();
  ExpectToReadAsProtobufDoes(value);
  for (const char* more : {"tensor { float_data: 1 }", "tensor { data_type: INT32 }",
                           "tensor { raw_data: '' }", "tensor { dims: 1 }", "content: 'x'"}) {
    SCOPED_TRACE(more);
    ExpectToReadAsProtobufDoes(value + Binary<proto::BlobProto>(more));
    ExpectToReadAsProtobufDoes(Binary<proto::BlobProto>(more) + value);
  }
  for (size_t distance = 0; distance < 32; ++distance) {
    ExpectToReadAsProtobufDoes(value.substr(0, value.size() - distance));
    for (const size_t place : {distance, value.size() - 1 - distance}) {
      for (int bit = 0; bit < 8; ++bit) {
        SCOPED_TRACE(Cat("bit ", bit, " of byte ", place));
        std::string damaged = value;
        damaged[place] = static_cast<char>(damaged[place] ^ (1 << bit));
        ExpectToReadAsProtobufDoes(damaged);
      }
    }
  }
}

TEST_F(FloatRecords, ALoadThatFailsLeavesTheLastBlobs) {
  NetDefinition net = ParseNet(R"(name: "load" op { type: "Load" output: "w"
      arg { name: "db" s: "saved" } arg { name: "strip_prefix" s: "/" } })")
                          .value();
  ASSERT_EQ(workspace_.CreateNet(std::move(net)), absl::OkStatus());
  const std::string record = MinidbRecord("w", Message().SerializeAsString());
  Write("saved", record);
  for (int i = 0; i < 3; ++i) ASSERT_EQ(workspace_.RunNet("load"), absl::OkStatus());
  const std::string text = "type: 'Tensor' tensor { data_type: STRING string_data: 'a' }";
  Write("saved", Record("a/w", text) + record);
  EXPECT_TRUE(IsRefusal(workspace_.RunNet("load"), "a second blob"));
  EXPECT_TRUE(std::ranges::equal(workspace_.FetchBlob("w")->values<float>(),
                                 Counting({kCount}).values<float>()));
}

TEST_F(Files, ReadsRawElements) {
  EXPECT_EQ(
      WithCheckpoint(Record(
          "w", R"(type: 'Tensor' tensor { dims: 2 data_format: 1 raw_data: '\0\x40\x40\x40' })")),
      absl::OkStatus());
  const std::string shorts =
      Record("s", R"(type: 'Tensor' tensor { data_type: INT16 byte_data: '\xfe\xff' })");
  EXPECT_EQ(*ReadBlobs(Write("shorts", shorts)).value().at(0).tensor.data<int16_t>(), -2);
}

TEST_F(Files, BlobOfUnknownTypeMattersOnlyIfNeeded) {
  EXPECT_EQ(WithCheckpoint(Checkpoint() + Record("lock", "type: 'mutex'")), absl::OkStatus());
  EXPECT_TRUE(IsRefusal(WithCheckpoint(Record("w", "type: 'mutex'")), "'mutex'"));
}

TEST_F(Files, PredictorFileTellsInputsFromWeights) {
  proto::BlobProto meta;
  meta.set_type("std::string");
  meta.set_content(Binary<proto::MetaNetDef>(Cat(R"(
      blobs { key: "INPUTS_BLOB_TYPE" value: "x" }
      blobs { key: "OUTPUTS_BLOB_TYPE" value: "y" }
      nets { key: "GLOBAL_INIT_NET_TYPE"
             value { op { type: "Load" input: "!!PREDICTOR_DBREADER" output: "w" } } }
      nets { key: "PREDICT_INIT_NET_TYPE"
             value { op { type: "ConstantFill" output: "x" arg { name: "shape" ints: 2 } } } }
      nets { key: "PREDICT_NET_TYPE" value { op { type: "Abs" input: "w" output: "spare" } )",
                                                 kPredictNet, "} }")));
  Write("folder/all.c2", Checkpoint() + MinidbRecord("!!META_NET_DEF", meta.SerializeAsString()));
  EXPECT_EQ(Multiplies("folder/all.c2"), absl::OkStatus());
  EXPECT_EQ(Multiplies("folder"), absl::OkStatus());
  EXPECT_EQ(Model::Load("folder")->inputs(), std::vector<std::string>{"x"});
  EXPECT_TRUE(IsRefusal(Multiplies(Write("weights", Checkpoint())), "weights but no net"));
}

using Records = std::vector<std::pair<std::string, std::string>>;

void WriteLmdb(const char* folder, Records records) {
  fs::create_directory(folder);
  MDB_env* environment = nullptr;
  MDB_txn* transaction = nullptr;
  MDB_dbi table = 0;
  ASSERT_EQ(mdb_env_create(&environment), 0);
  ASSERT_EQ(mdb_env_open(environment, folder, MDB_NOSYNC, 0600), 0);
  ASSERT_EQ(mdb_txn_begin(environment, nullptr, 0, &transaction), 0);
  ASSERT_EQ(mdb_dbi_open(transaction, nullptr, 0, &table), 0);
  for (auto& [key, value] : records) {
    MDB_val key_bytes = {key.size(), key.data()};
    MDB_val value_bytes = {value.size(), value.data()};
    ASSERT_EQ(mdb_put(transaction, table, &key_bytes, &value_bytes, 0), 0);
  }
  ASSERT_EQ(mdb_txn_commit(transaction), 0);
  mdb_env_close(environment);
}

TEST_F(Files, DamagedLmdbIsRefusedOrRead) {
  Records records;
  for (const int bytes : {1500, 1500, 1500, 1500, 9000}) {  // A branch, leaves, and long values.
    proto::BlobProto blob;
    blob.set_type("std::string");
    blob.set_content(std::string(bytes, 'x'));
    records.emplace_back(Cat("key", records.size()), blob.SerializeAsString());
  }
  WriteLmdb("lmdb", records);
  ASSERT_EQ(ReadBlobs("lmdb").value().size(), records.size());

  const std::string intact = ReadFile("lmdb/data.mdb").value();
  std::fstream file("lmdb/data.mdb", std::ios::in | std::ios::out | std::ios::binary);
  int refusals = 0;
  for (int at = 0; at < std::ssize(intact); ++at) {
    const std::string_view around = std::string_view(intact).substr(std::max(at - 4, 0), 9);
    if (around.find_first_not_of(around[0]) == std::string_view::npos) continue;  // No structure.
    for (const char byte : {'\0', '\4', '\xff', intact[at]}) {
      file.seekp(at).put(byte).flush();
      refusals += static_cast<int>(!ReadBlobs("lmdb").ok());
    }
  }
  EXPECT_GT(refusals, 100);
}

TEST_F(Files, ReadsLmdbAndRefusesLevelDb) {
  WriteLmdb("lmdb", {{"w#%0", Binary<proto::BlobProto>(Chunk(0))},
                     {"w#%1", Binary<proto::BlobProto>(Chunk(1))}});
  Write("predict", kPredictNet);
  EXPECT_EQ(Multiplies("predict", "lmdb"), absl::OkStatus());
  EXPECT_EQ(Multiplies("predict", Write("init", LoadAll("lmdb"))), absl::OkStatus());
  fs::resize_file("lmdb/data.mdb", fs::file_size("lmdb/data.mdb") - 1);
  EXPECT_TRUE(IsRefusal(Multiplies("predict", "lmdb"), "cut short"));

  Write("level/CURRENT", "MANIFEST-000002\n");
  Write("level/LOCK", "");
  EXPECT_TRUE(IsRefusal(Multiplies("predict", "level"), "LevelDB"));
}

TEST_F(Files, FolderIsSearchedByNameThenByContent) {
  Write("m/a.pb", Binary<proto::NetDef>(kInitNet));
  Write("m/b.pb", Binary<proto::NetDef>(kPredictNet));
  Write("m/b.pbtxt", kPredictNet);
  Write("m/predict.py", "import sys\n");
  const NamedTensor x = {"x", TensorOf<float>({1}, {1})};
  ASSERT_TRUE(WriteTensorsFile("m/inputs.pb", {&x, 1}).ok());
  EXPECT_EQ(Multiplies("m"), absl::OkStatus());

  Write("m/c.pb", Binary<proto::NetDef>(kPredictNet));
  EXPECT_TRUE(IsRefusal(Multiplies("m"), "several predict nets, 'b.pb' and 'c.pb'"));
  fs::rename("m/c.pb", "m/predict_net.pb");
  EXPECT_EQ(Multiplies("m"), absl::OkStatus());

  fs::remove("m/a.pb");
  Write("m/init_net.pb", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(IsRefusal(Multiplies("m"), "Git LFS"));
  Write("m/epoch_4.mdl", Checkpoint());
  EXPECT_EQ(Multiplies("m"), absl::OkStatus());
}

TEST_F(Files, SwappedNetsAreNamed) {
  EXPECT_TRUE(IsRefusal(Multiplies(Write("a", kInitNet), Write("b", kPredictNet)), "swapped"));
}

TEST_F(Files, LoadReadsOnlyBeneathTheModelAndTheCurrentFolder) {
  Write("../model/weights", Checkpoint());
  Write("../model/predict", kPredictNet);
  Write("../model/init", LoadAll("weights"));
  EXPECT_EQ(Multiplies("../model"), absl::OkStatus());

  Write("../work2/weights", Checkpoint());
  fs::create_symlink("../model/weights", "link");
  fs::create_directory("lmdb");
  fs::create_symlink("../../model/weights", "lmdb/data.mdb");
  for (const char* db : {"../model/weights", "../work2/weights", "link", "lmdb"}) {
    EXPECT_TRUE(IsRefusal(RunNet(LoadAll(db)), "outside the folders")) << db;
  }
  Workspace trusted({.environment = {.readable_folders = {".."}}});
  EXPECT_EQ(trusted.RunNetOnce(ParseNet(LoadAll("link")).value()), absl::OkStatus());
  EXPECT_TRUE(trusted.HasBlob("w"));
}

TEST_F(Files, SaveWritesOnlyMinidbsBeneathTheCurrentFolder) {
  EXPECT_EQ(Save("saved"), absl::OkStatus());
  EXPECT_EQ(Save(fs::absolute("saved").string()), absl::OkStatus());
  EXPECT_EQ(Multiplies(Write("predict", kPredictNet), "saved"), absl::OkStatus());

  EXPECT_TRUE(IsRefusal(Save("predict"), "not a minidb"));
  EXPECT_EQ(ReadFile("predict").value(), kPredictNet);
  EXPECT_TRUE(IsRefusal(Save(Write("longer", Checkpoint() + "some more text")), "not a minidb"));

  fs::create_directory_symlink("..", "up");
  fs::create_symlink("../out", "dangling");
  for (const char* db : {"../out", "up/out", "dangling", "absent/../up/out"}) {
    EXPECT_FALSE(Save(db).ok()) << db;
  }
  EXPECT_FALSE(fs::exists("../out"));
}

TEST_F(Files, SaveFollowsTheFirstOptionThatMatches) {
  const Tensor floats = TensorOf<float>({3}, {1 + 0x1p-8F, 1 + 0x1p-9F, -3});
  const std::string options = Binary<proto::SerializationOptions>(R"(
      options { blob_name_regex: "a" } options { chunk_size: 2 float_format: FLOAT_BFLOAT16 })");
  for (const char* name : {"a", "ab"}) ASSERT_TRUE(workspace_.FeedBlob(name, floats).ok());
  const std::vector<Argument> arguments = {{.name = "db", .s = "saved"},
                                           {.name = "db_type", .s = "minidb"},
                                           {.name = "options", .s = options}};
  ASSERT_EQ(workspace_.RunOperatorOnce({"Save", {"a", "ab"}, {}, arguments}), absl::OkStatus());
  ASSERT_EQ(RunNet(LoadAll("saved")), absl::OkStatus());
  EXPECT_TRUE(
      std::ranges::equal(workspace_.FetchBlob("a")->values<float>(), floats.values<float>()));
  EXPECT_TRUE(std::ranges::equal(workspace_.FetchBlob("ab")->values<float>(),
                                 std::array{1 + 0x1p-7F, 1.0F, -3.0F}));
  EXPECT_NE(ReadFile("saved")->find("ab#%1"), std::string::npos);
}

TEST(NamePattern, MatchesWholeNames) {
  for (const char* pattern : {"fc.w", R"(fc\.w)", ".*w", "b|f.+", "fc+x?.w"}) {
    EXPECT_TRUE(MatchesPattern("fc.w", pattern).value()) << pattern;
  }
  for (const char* pattern : {"fc", R"(f\..w)", "fc.w.+", "b|c.*"}) {
    EXPECT_FALSE(MatchesPattern("fc.w", pattern).value()) << pattern;
  }
  for (const char* pattern : {"(fc)", R"(\d)", "*", "fc\\"}) {
    EXPECT_FALSE(MatchesPattern("fc.w", pattern).ok()) << pattern;
  }
}

}  // namespace
}  // namespace doppio
