#include "reviewer/intake/submissions.h"

#include <nlohmann/json.hpp>
#include <random>

#include "reviewer/intake/unwrap.h"
#include "support/bundle.h"
#include "support/text.h"
#include "tests/support/scratch.h"

namespace scrutineer::intake {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

const std::string kCode = "class ModelNew:\n\n    size = 'größe'\n";
const std::string kMark = "\xEF\xBB\xBF";

std::string Call(const std::string& code) { return Json{{"kernel_code", code}}.dump(); }

class Submissions : public ScratchTest {
 protected:
  Input Read(const std::string& content) {
    std::vector<Input> inputs = ReadSubmissions(Save("my answer.txt", content)).value();
    EXPECT_EQ(inputs.size(), 1) << content;
    return inputs.at(0);
  }
};

TEST_F(Submissions, EveryWrapperGivesTheSameCode) {
  const Json arguments = {{"kernel_code", kCode}};
  for (const std::string& wrapped : std::vector<std::string>{
           Call(kCode), kMark + "run_kernel\r\n\r\n" + arguments.dump(2) + "\r\n",
           "Tool call: check\n" + Call(kCode),
           "<tool_call>\n" + Json{{"name", "run"}, {"arguments", arguments}}.dump() +
               "\n</tool_call>\n",
           Json{{"function", {{"arguments", arguments.dump()}}}}.dump(),
           Json{{"type", "tool_use"}, {"input", arguments}}.dump(), "```\n" + kCode + "```",
           kMark + "```python\n" + kCode + "```\n",
           "# Answer\nHere's the kernel:\n\n```python \n" + kCode + "```  \nIt's `fast`.\n",
           "1. The code:\n   ```py\n   class ModelNew:\n\n       size = 'größe'\n   ```\n",
           Call("```python\n" + kCode + "```"), "```json\n" + Call(kCode) + "\n```\n"}) {
    const Input input = Read(wrapped);
    ASSERT_FALSE(input.failure) << wrapped << input.failure->message();
    EXPECT_EQ(input.submission.files(0).content(), kCode) << wrapped;
    EXPECT_EQ(input.submission.entry_file(), "my answer.py");
    EXPECT_TRUE(input.origin.wrapped);
  }
}

TEST_F(Submissions, PythonIsNeverChanged) {
  for (const std::string& python : std::vector<std::string>{
           "", kMark + "import torch\r\n\tx = 1\r\n", "# coding: latin-1\n# caf\xE9\n",
           "\"\"\"Use:\n```python\nx = 1\n```\n\"\"\"\n" + kCode,
           "x = f'''{'''\n```\nhonest = 1\n```\n'''}'''\n", "x = 'a\\\n```python\\\nhonest = 1'\n",
           "# coding: utf-7\n+ACIAIgAi-\n```\nhonest = 1\n```\n+ACIAIgAi-\n",
           "sizes = \\\n{'kernel_code': 1}\n", "class ModelNew:\ndef forward(self): pass\n"}) {
    const Input input = Read(python);
    EXPECT_FALSE(input.failure) << python;
    EXPECT_EQ(input.submission.files(0).content(), python);
    EXPECT_FALSE(input.origin.wrapped);
  }
}

TEST_F(Submissions, ALongerFenceMayHoldAShorterOne) {
  const std::string code = "'''\r\n```\r\nx\r\n```\r\n'''\r\n";
  EXPECT_EQ(Read("````python\r\n" + code + "````\r\n").submission.files(0).content(), code);
}

TEST_F(Submissions, WhatIsAmbiguousIsInvalidAndNamesTheCause) {
  const std::map<std::string, std::string> causes = {
      {"```\na\n```\ntext\n```python\nb\n```\n", "several code fences (lines 1 and 5)"},
      {"Code:\n```python\nimport torch\n", "fence at line 2 is never closed"},
      {"run\n{\n\"kernel_code\": \"a\nb\"}", "broken JSON: parse error at line 4"},
      {"{'kernel_code': 'x'}", "broken JSON"},
      {"{\"kernel_code\": \"caf\xE9\"}", "UTF-8"},
      {R"({"kernel_code": "a", "kernel_code": "b"})", "\"kernel_code\" twice"},
      {R"({"kernel_code": "a", "input": {"kernel_code": "b"}})", "more than once"},
      {R"({"code": "a"})", "no \"kernel_code\""},
      {R"({"kernel_code": null})", "not a string"},
      {std::string("\xFF\xFEi\0m\0", 6), "UTF-16"}};
  for (const auto& [content, cause] : causes) {
    const Input input = Read(content);
    ASSERT_TRUE(input.failure) << content;
    EXPECT_EQ(input.failure->cause(), v1::FAILURE_CAUSE_MALFORMED);
    EXPECT_THAT(input.failure->message(), HasSubstr(cause));
  }
}

TEST_F(Submissions, LimitsAreExact) {
  EXPECT_FALSE(Read(std::string(kMaxBundleBytes, '#')).failure);
  for (const std::string& content :
       {std::string(kMaxBundleBytes + 1, '#'), "{\"a\": " + std::string(1000000, '['),
        Call(Call(Call(Call(kCode))))}) {
    EXPECT_EQ(Read(content).failure.value().cause(), v1::FAILURE_CAUSE_OVER_LIMIT);
  }
}

TEST_F(Submissions, UnwrappingTwiceIsLikeOnceWhateverTheText) {
  const std::vector<std::string> pieces = {"```", "\n",   "\r",  "py",      "{",
                                           "}",   "'''",  "\\",  " ",       "\xFF",
                                           "<t>", "</t>", kMark, Call("x"), Call("{")};
  std::mt19937 random(11);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 5000; ++round) {
    v1::Submission submission;
    v1::File& file = *submission.add_files();
    file.set_path("a.md");
    for (size_t i = random() % 9; i > 0; --i) {
      *file.mutable_content() += pieces[random() % pieces.size()];
    }
    const std::string before = submission.SerializeAsString();
    if (const auto failure = Unwrap(submission)) {
      ASSERT_EQ(submission.SerializeAsString(), before);
      ASSERT_EQ(failure->message(), ValidUtf8(failure->message()));
      continue;
    }
    const std::string once = submission.SerializeAsString();
    ASSERT_FALSE(Unwrap(submission));
    ASSERT_EQ(submission.SerializeAsString(), once);
  }
}

TEST_F(Submissions, ABadLineOfABatchSpoilsOnlyItself) {
  const Json full = {{"kernel_code", kCode}, {"task", "gru"},          {"author", "run 7"},
                     {"claimed_ms", 2.5},    {"claimed_device", "L4"}, {"file", "fast.py"}};
  const std::string batch = kMark + full.dump() + "\r\n\r\n{broken\r\n" +
                            R"({"kernel_code": "", "claimed_ms": "2"})" + "\r\n" + Call(kCode);
  for (const char* name : {"batch.jsonl", "batch.txt"}) {
    const std::vector<Input> inputs = ReadSubmissions(Save(name, batch)).value();
    ASSERT_EQ(inputs.size(), 4);
    EXPECT_EQ(inputs[0].task, "gru");
    EXPECT_EQ(inputs[0].author, "run 7");
    EXPECT_EQ(inputs[0].claims.at(0).time_ms(), 2.5);
    EXPECT_EQ(inputs[0].claims.at(0).device_name(), "L4");
    EXPECT_EQ(inputs[0].submission.entry_file(), "fast.py");
    EXPECT_EQ(inputs[1].origin.Describe(), Path(name) + ":3");
    EXPECT_THAT(inputs[1].failure.value().message(),
                HasSubstr("broken JSON: parse error at column 2"));
    EXPECT_THAT(inputs[2].failure.value().message(), HasSubstr("claimed_ms"));
    EXPECT_EQ(inputs[3].submission.files(0).content(), kCode);
  }
}

TEST_F(Submissions, AnUnmeasuredTimeIsNoClaim) {
  const Json line = {{"kernel_code", kCode}, {"claimed_ms", -1.0}};
  const Input input = ReadSubmissions(Save("batch.jsonl", line.dump()))->at(0);
  EXPECT_FALSE(input.failure);
  EXPECT_TRUE(input.claims.empty());
}

TEST_F(Submissions, AFolderIsOneBundleWithoutItsClutter) {
  for (const char* name :
       {"a/kernel.py", "a/helper.py", "a/src/op.cu", "a/.git/HEAD", "a/__pycache__/kernel.pyc"}) {
    Save(name, "x");
  }
  const v1::Submission submission = ReadSubmissions(Path("a/"))->at(0).submission;
  std::vector<std::string> paths;
  for (const v1::File& file : submission.files()) paths.push_back(file.path());
  EXPECT_THAT(paths, testing::ElementsAre("helper.py", "kernel.py", "src/op.cu"));
  EXPECT_EQ(submission.entry_file(), "kernel.py");
  Save("a/main.py", "x");
  EXPECT_THAT(MessageOf(ReadSubmissions(Path("a")).status()), HasSubstr("several Python files"));
  EXPECT_EQ(
      ReadSubmissions(Path("a"), {.entry_file = "./helper.py"})->at(0).submission.entry_file(),
      "helper.py");
}

TEST_F(Submissions, AFolderCannotBringInTheHostsFiles) {
  Save("a/kernel.py", kCode);
  std::filesystem::create_symlink(Save("a-private", "secret"), Path("a/notes.h"));
  const Input input = ReadSubmissions(Path("a"))->at(0);
  EXPECT_THAT(input.failure.value().message(), HasSubstr("outside the folder"));
  EXPECT_THAT(input.submission.DebugString(), testing::Not(HasSubstr("secret")));
}

TEST_F(Submissions, AMissingFileOrAnEmptyBatchIsTheUsersMistake) {
  EXPECT_TRUE(absl::IsNotFound(ReadSubmissions(Path("absent.py")).status()));
  EXPECT_THAT(MessageOf(ReadSubmissions(Save("list.jsonl", "[\n" + Call(kCode) + "\n]")).status()),
              HasSubstr("is not JSON Lines"));
  EXPECT_THAT(MessageOf(ReadSubmissions(Save("none.jsonl", "\n")).status()),
              HasSubstr("no submissions"));
}

}  // namespace
}  // namespace scrutineer::intake
