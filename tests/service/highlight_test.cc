#include "reviewer/web/highlight.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <random>

#include "reviewer/intake/lines.h"
#include "reviewer/render/words.h"
#include "reviewer/web/templates.h"

namespace scrutineer::web {
namespace {

TEST(Highlight, ColoursPythonAndTheCudaInsideIt) {
  EXPECT_THAT(HighlightLines("if x: # <b>\r\ns = '''\n__global__ f(1); // if\n'''\n", true),
              testing::ElementsAre(
                  R"(<span class="keyword">if</span> x: <span class="comment"># &lt;b&gt;</span>)",
                  R"(s = <span class="string">&apos;&apos;&apos;</span>)",
                  R"(<span class="keyword">__global__</span> f(<span class="number">1</span>); )"
                  R"(<span class="comment">// if</span>)",
                  R"(<span class="string">&apos;&apos;&apos;</span>)"));
}

TEST(Highlight, AnyTextKeepsItsLinesAndStaysText) {
  const std::vector<std::string> pieces = {"'''",  R"(""")", "'",    "\"", "\\", "\n",
                                           "\r\n", "\r",     "#",    "//", "/*", "*/",
                                           ");",   "<",      "\xff", "é",  "if", " "};
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 3000; ++round) {
    std::string source;
    for (size_t count = random() % 20; count > 0; --count)
      source += pieces[random() % pieces.size()];
    std::vector<std::string> expected;
    for (const std::string_view line : intake::SplitLines(source)) {
      expected.push_back(EscapeHtml(render::Printable(line.substr(0, line.find_first_of("\r\n")))));
    }
    std::vector<std::string> shown = HighlightLines(source, round % 3 != 0);
    for (std::string& line : shown) {
      line = absl::StrReplaceAll(line, {{R"(<span class="comment">)", ""},
                                        {R"(<span class="string">)", ""},
                                        {R"(<span class="keyword">)", ""},
                                        {"</span>", ""}});
    }
    ASSERT_EQ(shown, expected) << source;
  }
}

}  // namespace
}  // namespace scrutineer::web
