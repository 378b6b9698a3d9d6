#include "support/bundle.h"

#include <gmock/gmock.h>

#include "support/files.h"
#include "support/hash.h"
#include "support/profile.h"

namespace scrutineer {
namespace {

using ::testing::HasSubstr;

Files MakeFiles(const std::vector<std::pair<std::string, std::string>>& contents) {
  Files files;
  for (const auto& [path, content] : contents) {
    v1::File* file = files.Add();
    file->set_path(path);
    file->set_content(content);
  }
  return files;
}

TEST(Bundle, RefusesPathsThatLeaveIt) {
  for (const char* path : {"", "/etc/passwd", "../a.py", "a/../../b", "a//b", "./a", "a\nb"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(CheckBundle(MakeFiles({{path, ""}}), ""))) << path;
  }
  EXPECT_TRUE(CheckBundle(MakeFiles({{"my kernels/a b.py", ""}}), "").ok());
}

TEST(Bundle, NamesWhatIsAmbiguous) {
  EXPECT_THAT(MessageOf(CheckBundle(MakeFiles({{"a", ""}, {"a", ""}}), "a")), HasSubstr("twice"));
  EXPECT_THAT(MessageOf(CheckBundle(MakeFiles({{"a", ""}, {"a/b", ""}}), "a")),
              HasSubstr("both a file and a folder"));
  EXPECT_THAT(MessageOf(CheckBundle(MakeFiles({{"a", ""}, {"b", ""}}), "")),
              HasSubstr("no entry file"));
}

TEST(Bundle, TakesExactlyTwoMebibytes) {
  EXPECT_TRUE(CheckBundle(MakeFiles({{"a", std::string(kMaxBundleBytes, '#')}}), "").ok());
  EXPECT_THAT(MessageOf(CheckBundle(MakeFiles({{"a", std::string(kMaxBundleBytes + 1, '#')}}), "")),
              HasSubstr("2 MiB"));
}

TEST(Bundle, TaskHashIgnoresOrderNameAndSpelledOutDefaults) {
  v1::Task first;
  *first.mutable_files() = MakeFiles({{"a", "1"}, {"b", "2"}});
  first.set_entry_file("a");
  v1::Task second = first;
  second.mutable_files()->SwapElements(0, 1);
  second.set_name("other");
  *second.mutable_profile() = WithDefaults({});
  EXPECT_EQ(HashTask(first), HashTask(second));
  second.mutable_profile()->set_mode(v1::MODEL_MODE_EVAL);
  EXPECT_NE(HashTask(first), HashTask(second));
}

TEST(Hash, MatchesThePublishedVector) {
  EXPECT_EQ(Sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Files, ReadStopsAtTheLimit) {
  EXPECT_TRUE(absl::IsOutOfRange(ReadFile("/dev/zero", 100).status()));
  const auto folder = TemporaryFolder::Create();
  ASSERT_TRUE(WriteFile(folder->path() / "a/b", "text").ok());
  EXPECT_EQ(*ReadFile(folder->path() / "a/b", 4), "text");
}

}  // namespace
}  // namespace scrutineer
