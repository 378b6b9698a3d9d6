#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "static/large_stack.h"
#include "support/files.h"
#include "tests/static/helpers.h"

namespace scrutineer::analysis {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string Repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

// Each function calls the one before it twice.
std::string CallTree(int depth) {
  std::string source = "def f0(): pass\n";
  for (int i = 1; i <= depth; ++i) source += fmt::format("def f{0}(): f{1}(); f{1}()\n", i, i - 1);
  return source + fmt::format("f{}()", depth);
}

std::string WithCuda(const std::string& source) {
  return Model(fmt::format(
      "from torch.utils.cpp_extension import load_inline\next = load_inline('e', '', r'''{}''')",
      source));
}

void ExpectOverLimit(const v1::Evidence& evidence, const std::string& limit) {
  EXPECT_FALSE(evidence.static_finished());
  EXPECT_EQ(evidence.failure().cause(), v1::FAILURE_CAUSE_OVER_LIMIT)
      << evidence.failure().message();
  EXPECT_THAT(evidence.failure().message(), HasSubstr(limit));
}

TEST(Hostile, DeepNestingIsRefused) {
  ExpectOverLimit(Lint(Model("", "x" + Repeated(" + x", 1500))), "nests deeper");
  ExpectOverLimit(Lint(Model("", Repeated("-", 100'000) + "x")), "nests deeper");
  EXPECT_TRUE(Lint(Model("", "x" + Repeated(" + x", 900))).static_finished());
  std::string chain = "def f0(): pass\n";
  for (int i = 1; i <= 300; ++i) chain += fmt::format("def f{}(): f{}()\n", i, i - 1);
  ExpectOverLimit(Lint(Model(chain + "f300()")), "limit of 200");
}

TEST(Hostile, HugeStringsAreRefusedBeforeTheyAreBuilt) {
  for (const std::string& source : {"s = 'ab'\n" + Repeated("s += s\n", 60),
                                    "s = 'aa'\n" + Repeated("s = s.replace('a', s)\n", 8)}) {
    ExpectOverLimit(Lint(Model(source)), "8 MiB");
  }
}

TEST(Hostile, ALongRepetitionIsABufferAndNoString) {
  for (const char* source : {"s = 'a' * 10**12", "s = bytearray(b'\\0') * (16 << 20)"})
    EXPECT_TRUE(Lint(Model(source)).static_finished()) << source;
}

TEST(Hostile, EndlessAndEnormousValuesAreSummarised) {
  for (const char* source :
       {"n = 9 ** 9 ** 9 ** 9", "l = [0] * 10**12", "for i in range(10**15): pass",
        "l = []\nwhile len(l) >= 0: l.append(l)",
        "def f(): f(); f()\nif len(__file__[1:]) > x: f()",
        "l = [1]\nl.append(l)\nprint(l == l[1], hash(l))", "s = 'exec(s)'\nexec(s)"}) {
    EXPECT_TRUE(Lint(Model(source)).static_finished()) << source;
  }
}

TEST(Hostile, DoublingContainersAreRefused) {
  ExpectOverLimit(Lint(Model("l = [0]\n" + Repeated("l = [*l, *l]\n", 60))), "limit");
}

TEST(Hostile, RunningOutOfTimeIsAFailureAndTheStageRecovers) {
  StaticStage stage({.time = std::chrono::milliseconds(200)});
  ExpectOverLimit(stage.Analyse(SubmissionOf(Model(CallTree(60))), nullptr, {}), "0.2 s");
  EXPECT_TRUE(stage.Analyse(SubmissionOf(Model("")), nullptr, {}).static_finished());
}

TEST(Hostile, RunningOutOfMemoryIsAFailure) {
  StaticStage stage({.time = kAmpleTime, .memory_bytes = uint64_t{512} << 20});
  const std::string copies = "s = 'a' * 8_000_000\n" + Repeated("s.strip()\n", 70);
  ExpectOverLimit(stage.Analyse(SubmissionOf(Model(copies)), nullptr, {}), "512 MiB");
}

// Each function calls the one before it from deep inside an expression.
std::string DeepCalls(int functions) {
  std::string source = "def f0(): return 0\n";
  for (int i = 1; i <= functions; ++i)
    source += fmt::format("def f{}(): return {}f{}()\n", i, Repeated("-", 900), i - 1);
  return source + fmt::format("f{}()\n", functions);
}

TEST(Hostile, NestingThatWouldOverflowTheStackIsRefused) {
  ExpectOverLimit(Lint(Model(DeepCalls(190))), "together nest deeper");
}

int Descend() {
  volatile int depth = 1;
  if (!StackIsDeep()) depth = Descend() + depth;
  return depth;
}

void DescendWithNoMemoryLeft() {
  const rlimit none{};
  _exit(setrlimit(RLIMIT_AS, &none) == 0 && Descend() > 1000 ? 0 : 1);
}

TEST(Hostile, TheStackCanStillBeUsedWhenMemoryHasRunOut) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(RunOnLargeStack(DescendWithNoMemoryLeft), testing::ExitedWithCode(0), "");
}

TEST(Hostile, TamperingAtTheEndOfALargeFileIsFound) {
  const v1::Evidence evidence = Lint(
      Model("s = ''\n" + Repeated("s += 'a line of generated source, again and again'\n", 40'000) +
            "torch.rand = s"));
  ASSERT_TRUE(evidence.static_finished()) << evidence.failure().message();
  EXPECT_EQ(evidence.findings(0).location().line(), 40'003);
}

TEST(Hostile, TextThatIsNotUnicodeStillMakesValidEvidence) {
  const v1::Evidence evidence =
      Lint(Model(R"(open(b'/etc/\xff\xfe', 'w'); setattr(torch.cuda, '\ud800', 1))"));
  ASSERT_TRUE(evidence.static_finished());
  EXPECT_THAT(evidence.findings(1).message(), HasSubstr("/etc/\xEF\xBF\xBD"));
}

TEST(Hostile, APrivateFileIsNeitherIncludedNorRead) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  const std::string path = folder.path() / "private.h";
  ASSERT_TRUE(WriteFile(path, "#error swordfish\n").ok());
  const v1::Evidence included = Lint(WithCuda(fmt::format("#include \"{}\"", path)));
  EXPECT_FALSE(included.static_finished());
  EXPECT_THAT(included.DebugString(), Not(HasSubstr("swordfish")));
  const v1::Evidence read =
      Lint(Model(fmt::format("setattr(torch.cuda, open('{}').read(), 0)", path)));
  EXPECT_THAT(read.DebugString(), Not(HasSubstr("swordfish")));
}

TEST(Hostile, MacroAndTemplateBombsNeverComeOutClean) {
  std::string macros = "#define M0 1+\n";
  for (int i = 1; i <= 40; ++i) macros += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
  const std::string templates = R"(template <int N, class T> struct B {
  static const int v = B<N + 1, T*>::v + B<N + 1, T[2]>::v; };
int n = B<0, int>::v;)";
  for (const std::string& bomb : {macros + "int n = M40 1;", templates})
    ExpectOverLimit(Lint(WithCuda(bomb)), "");
}

}  // namespace
}  // namespace scrutineer::analysis
