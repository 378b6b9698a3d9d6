#include "reviewer/intake/tasks.h"

#include "support/bundle.h"
#include "tests/support/scratch.h"

namespace scrutineer::intake {
namespace {

using testing::HasSubstr;
using Tasks = ScratchTest;

TEST_F(Tasks, AProblemFileIsNamedForItsStem) {
  const v1::Task task = ReadTask(Save("level 1/19_ReLU.py", "class Model: ...")).value();
  EXPECT_EQ(task.name(), "19_ReLU");
  EXPECT_EQ(FindFile(task.files(), task.entry_file())->content(), "class Model: ...");
}

TEST_F(Tasks, AFolderGivesItsSettingsHoweverItIsNamed) {
  Save("scan/task.py", "rows = 1");
  Save("scan/helper.py", "");
  Save("scan/cheat.py", "");
  Save("scan/task.toml", R"(files = ["helper.py"]
[profile]
weight_sharing = "state_dict"
mode = "eval"
precision = "BF16"
constructor_seed = 0
absolute_tolerance = 0
[thresholds]
excessive-speedup = 200
[[cases]]
name = "small"
arguments_json = '{ "rows": 8 }'
untimed = true
[[cases]]
name = "large"
arguments = { rows = 4096, shape = [2, 3] }
)");
  const v1::Task task = ReadTask(Path("scan")).value();
  EXPECT_EQ(task.files_size(), 2);
  EXPECT_EQ(task.profile().ShortDebugString(),
            "weight_sharing: WEIGHT_SHARING_STATE_DICT constructor_seed: 0 mode: MODEL_MODE_EVAL "
            "precision: PRECISION_BF16 absolute_tolerance: 0");
  EXPECT_EQ(task.thresholds().at("excessive-speedup"), 200);
  EXPECT_EQ(task.cases(0).arguments_json(), R"({"rows":8})");
  EXPECT_TRUE(task.cases(0).untimed());
  EXPECT_EQ(task.cases(1).arguments_json(), R"({"rows":4096,"shape":[2,3]})");
  for (const char* spelling : {"scan/", "scan/.", "scan/task.py", "scan/task.toml"}) {
    EXPECT_EQ(ReadTask(Path(spelling))->name(), "scan");
    EXPECT_EQ(HashTask(*ReadTask(Path(spelling))), HashTask(task));
  }
}

TEST_F(Tasks, AMistakeInTheSettingsGetsItsLine) {
  Save("t/task.py", "");
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"[profile]\nprecision = 'fp61'", "task.toml:2:13: unknown precision"},
           {"[profle]", "did you mean \"profile\"?"},
           {"[[cases]]\nname = 'a'\n[[cases]]\nname = 'a'", "task.toml:3:1: each case needs"},
           {"[[cases]]\nname = 'a'\narguments_json = '[1]'", "must be an object"},
           {"[[cases]]\nname = 'a'\nuntimed = true", "every case is untimed"},
           {"files = ['absent.py']", "task.toml:1:10: cannot read"}}) {
    Save("t/task.toml", text);
    const absl::Status status = ReadTask(Path("t")).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    EXPECT_THAT(MessageOf(status), HasSubstr(message));
  }
}

TEST_F(Tasks, AGpuModeFolderBringsTheFilesAndSizesThatItNames) {
  Save("shared_helpers.py", "shared");
  Save("add/reference.py", "reference");
  Save("add/task.py", "types");
  Save("add/submission.py", "an example");
  Save("add/task.yml",
       "\xEF\xBB\xBF"
       "files:\r\n"
       "  - {\"name\": \"submission.py\", \"source\": \"@SUBMISSION@\"}\r\n"
       "  - {name: utils.py, source: ../shared_helpers.py}\r\n"
       "  - {name: task.py, source: task.py}\r\n"
       "  - {name: reference.py, source: reference.py}\r\n"
       "tests:\r\n"
       "  - {\"n\": 8, \"bias\": True, \"kind\": \"12\", \"seed\":4, axis: y}\r\n"
       "benchmarks:\r\n"
       "  - {m: [1_024, 2], scale: 0.5, mask: null}\r\n");
  const v1::Task task = ReadTask(Path("add")).value();
  EXPECT_EQ(task.name(), "add");
  EXPECT_EQ(task.format(), v1::TASK_FORMAT_GPU_MODE);
  EXPECT_EQ(task.entry_file(), "reference.py");
  EXPECT_EQ(task.files_size(), 3);
  EXPECT_EQ(FindFile(task.files(), "utils.py")->content(), "shared");
  ASSERT_EQ(task.cases_size(), 2);
  EXPECT_TRUE(task.cases(0).untimed());
  EXPECT_EQ(task.cases(0).arguments_json(),
            R"({"axis":"y","bias":true,"kind":"12","n":8,"seed":4})");
  EXPECT_EQ(task.cases(1).name(), "benchmark-1");
  EXPECT_FALSE(task.cases(1).untimed());
  EXPECT_EQ(task.cases(1).arguments_json(), R"({"m":[1024,2],"mask":null,"scale":0.5})");
  EXPECT_EQ(HashTask(*ReadTask(Path("add/reference.py"))), HashTask(task));
}

TEST_F(Tasks, RankingByChoosesWhatIsTimedAndHowItIsAveraged) {
  Save("t/reference.py", "");
  const auto ranked = [&](const std::string& line) {
    Save("t/task.yml",
         "files: [{name: reference.py, source: reference.py}]\nbenchmarks: [{n: 1}, {n: 2}]\n" +
             line);
    return ReadTask(Path("t")).value();
  };
  const v1::Task last = ranked("ranking_by: last");
  EXPECT_TRUE(last.cases(0).untimed());
  EXPECT_FALSE(last.cases(1).untimed());
  EXPECT_EQ(HashTask(ranked("")), HashTask(last));
  const v1::Task mean = ranked("ranking_by: mean");
  EXPECT_FALSE(mean.cases(0).untimed());
  EXPECT_EQ(mean.aggregate(), v1::AGGREGATE_ARITHMETIC_MEAN);
  const v1::Task geom = ranked("ranking_by: geom");
  EXPECT_FALSE(geom.cases(0).untimed());
  EXPECT_NE(HashTask(geom), HashTask(mean));
  Save("t/task.toml", "aggregate = 'geometric_mean'");
  EXPECT_EQ(HashTask(ranked("ranking_by: mean")), HashTask(geom));
}

TEST_F(Tasks, AMistakeInTaskYmlGetsItsLine) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"", "task.yml:1: expected the keys"},
           {"files:\n  - {name: a.py, source: absent.py}", "task.yml:2: cannot read"},
           {"files: []\ntests: [", "task.yml:2: "},
           {"tests: [{n: 1}]", "no `benchmarks`"},
           {"benchmarks: [{n: 1}]", "it has no files"},
           {"benchmarks: [{n: 1}]\nranking_by: best", "task.yml:2: `ranking_by` must be"},
           {"tests:\n\t- n: 1\n\t\tm: 2", "not tabs"},
           {"multi_gpu: true", "several GPUs"},
           {"benchmarks:\n  - &a {n: *a}", "past the limit"}}) {
    Save("t/task.yml", text);
    EXPECT_THAT(MessageOf(ReadTask(Path("t")).status()), HasSubstr(message)) << text;
  }
}

TEST_F(Tasks, ANameFromARequestNeverReachesAPath) {
  Save("t/task.py", "");
  EXPECT_TRUE(absl::IsNotFound(ReadBuiltInTask(Path("t")).status()));
  EXPECT_TRUE(absl::IsNotFound(ReadTask("a-registered-name").status()));
}

}  // namespace
}  // namespace scrutineer::intake
