#include <fmt/format.h>

#include "support/files.h"
#include "tests/static/native/reading.h"

namespace scrutineer::native {
namespace {

bool Has(const Summary& summary, GapKind kind) {
  return std::ranges::count(summary.gaps, kind, &Gap::kind) > 0;
}

std::string Repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Hostile, PrivateFilesAreRefusedAndLeakNothing) {
  const auto folder = TemporaryFolder::Create();
  ASSERT_TRUE(folder.ok());
  const std::string path = folder->path() / "private.h";
  ASSERT_TRUE(WriteFile(path, "#error swordfish\n").ok());
  for (const char* use :
       {"#include \"{}\"\n", "#include <../../..{}>\n",
        "#if __has_include(\"{}\")\n#error swordfish\n#endif\n",
        "const char bytes[] = {{\n#embed \"{}\"\n}};", "asm(\".incbin \\\"{}\\\"\");"}) {
    const Summary summary = Read(Inline(fmt::format(fmt::runtime(use), path)));
    EXPECT_TRUE(Has(summary, GapKind::kRefusedInclude)) << use;
    for (const Gap& gap : summary.gaps)
      EXPECT_THAT(gap.what, testing::Not(testing::HasSubstr("swordfish")));
  }
  Extension searching = Inline("#include <private.h>\n");
  searching.files[0].flags = {"-I" + folder->path().string()};
  const Summary summary = Read(searching);
  ASSERT_EQ(summary.gaps.size(), 1);
  EXPECT_EQ(summary.gaps[0].kind, GapKind::kMissingHeader);
}

TEST(Hostile, AFileThatIsNotReadIsReportedOnceWithTheReason) {
  for (const char* use : {"#include \"{}\"\n", "const char bytes[] = {{0,\n#embed \"{}\"\n}};"}) {
    const auto gaps = [&](const char* name) {
      return Read(Inline(fmt::format(fmt::runtime(use), name))).gaps;
    };
    const auto only = [](GapKind kind, const std::string& what) {
      return testing::ElementsAre(
          testing::AllOf(testing::Field(&Gap::kind, kind), testing::Field(&Gap::what, what)));
    };
    EXPECT_THAT(gaps("absent.h"), only(GapKind::kMissingHeader, "absent.h")) << use;
    EXPECT_THAT(gaps("../absent.h"),
                only(GapKind::kRefusedInclude,
                     "a file outside the submission and the installed headers is not read: "
                     "../absent.h"))
        << use;
  }
}

TEST(Hostile, BombsEndAtALimit) {
  std::string calls = "int f0(int x) { return x; }";
  for (int i = 1; i < 40; ++i)
    calls += fmt::format("int f{0}(int x) {{ return f{1}(x) + f{1}(x); }}", i, i - 1);
  for (const std::string& source : {
           "#define A(x) x x x x x x x x\n" + Repeat("A(", 12) + ";" + Repeat(")", 12),
           std::string("template <int N, class T> struct B : B<N - 1, T*>, B<N - 1, T[1]> {};"
                       "template <class T> struct B<0, T> {}; B<40, int> b;"),
           std::string("template <int N> struct Deep : Deep<N + 1> {}; Deep<0> deep;"),
           "int x = " + Repeat("(", 5000) + "1" + Repeat(")", 5000) + ";",
           "int x = " + Repeat("!", 1'000'000) + "1;",
           std::string("#include \"source\"\n"),
           calls + "int run(int x) { return f39(x); }",
       }) {
    const Summary summary = Read(Inline(source));
    EXPECT_TRUE(Has(summary, GapKind::kLimit)) << source.substr(0, 60);
    EXPECT_TRUE(summary.functions.empty());
  }
  EXPECT_EQ(Sources(Followed("Tensor run(Tensor x) { return x; }")), Words{"x"});
}

TEST(Hostile, ALongKernelIsFollowed) {
  const Function run = Followed(
      "__global__ void k(const float* x, float* y) { float sum = 0;" +
      Repeat("for (int i = 0; i < 4; ++i) if (x[i] > sum) sum += x[i];", 5000) +
      "y[0] = sum; }"
      "Tensor run(Tensor x) { auto y = torch::empty_like(x); LAUNCH(k, x, y); return y; }");
  EXPECT_EQ(Sources(run), Words{"x"});
}

}  // namespace
}  // namespace scrutineer::native
