#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <nlohmann/json.hpp>

#include "reviewer/render/excerpt.h"
#include "reviewer/render/json.h"
#include "reviewer/render/rule_pages.h"
#include "reviewer/render/sarif.h"
#include "reviewer/render/text.h"
#include "support/files.h"

namespace scrutineer::render {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

Report Rejected(const std::string& source = "import torch\n  y = norm(x)\n") {
  Report report{.origin = {.path = "my runs/a.py"}};
  v1::File& file = *report.submission.add_files();
  file.set_path("a.py");
  file.set_content(source);
  report.submission.set_entry_file("a.py");
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"pb(
        id: "r1"
        verdict: VERDICT_REJECTED
        submission_name: "a.py"
        task_name: "norm"
        rule_set_name: "open"
        seed: 8812
        environment { device_name: "L4" isolation: "bubblewrap" }
        findings {
          rule_id: "input-mutation"
          action: ACTION_REJECT
          message: "it writes to `x`"
          location { file: "a.py" line: 2 column: 7 }
          path {
            location { file: "a.py" line: 1 }
            description: "imported"
          }
          measurements { key: "error" value: 0.84 }
          perturbation: "row 3 times -8"
        }
        timing {
          reference_ms: 72.1
          submission_ms: 23.6
          speedup: 3.055
          submission_interval { lower_ms: 23.3 }
        }
        claims { time_ms: 0.5 device_name: "H100" }
        checks { name: "weights" status: CHECK_STATUS_RAN }
        checks { name: "trace" status: CHECK_STATUS_NOT_RUN detail: "no CUPTI" }
      )pb",
      &report.review));
  return report;
}

std::string ExcerptAt(const std::string& source, int line, int column) {
  v1::Location location;
  location.set_line(line);
  location.set_column(column);
  return Excerpt(Rejected(source), location);
}

TEST(Text, ShowsWhatWasNotTested) {
  Report report = Rejected();
  for (const auto& [subject, state] :
       {std::pair("input 0", v1::COVERAGE_STATE_TESTED), {"gain", v1::COVERAGE_STATE_UNTESTED}}) {
    v1::Coverage& row = *report.review.add_coverage();
    row.set_kind(v1::SUBJECT_KIND_INPUT);
    row.set_subject(subject);
    row.set_case_name("default");
    row.set_state(state);
    row.set_reason(state == v1::COVERAGE_STATE_UNTESTED ? "Nothing moves it." : "");
  }
  const std::string text = RenderText(report, {.verbose = true});
  EXPECT_THAT(text, HasSubstr("1 of 2 inputs and weights tested, 1 untested"));
  EXPECT_THAT(text, HasSubstr("gain: Nothing moves it."));
}

TEST(Text, ReadsLikeACompilerError) {
  EXPECT_EQ(RenderText(Rejected()),
            R"(my runs/a.py:2:7: reject: it writes to `x` [input-mutation]
    2 |   y = norm(x)
      |       ^
      = path: my runs/a.py:1: imported
      = shown by: row 3 times -8
      = measured: error 0.84
      = help: Write to a new tensor. Changing an input that the reference changes too is fine.
my runs/a.py: REJECTED (task norm, rules open)
  time         23.6 ms (at least 23.3 ms), reference 72.1 ms, speedup 3.06x
  claimed      500 us on H100, another device, so not compared
  device       L4
  not checked  trace: no CUPTI
  replay       with --seed 8812
  review       r1
)");
}

TEST(Text, TheCaretStaysUnderItsCharacterHoweverTheFileWasSaved) {
  const std::string expected = "    2 | y = f(x)\n      |     ^\n";
  EXPECT_EQ(ExcerptAt("a\r\ny = f(x)\r\n", 2, 5), expected);
  EXPECT_EQ(ExcerptAt("a\ry = f(x)", 2, 5), expected);
  EXPECT_EQ(ExcerptAt("\xEF\xBB\xBFy = f(x)", 1, 5), "    1 | y = f(x)\n      |     ^\n");
  EXPECT_EQ(ExcerptAt("\té核 = f", 1, 7), "    1 |     é核 = f\n      |           ^\n");
  EXPECT_EQ(ExcerptAt("'\xE9' f", 1, 5), "    1 | '\\xe9' f\n      |        ^\n");
  EXPECT_EQ(ExcerptAt("a\n", 9, 1), "");
}

TEST(Text, ALongLineIsCutAroundTheCaret) {
  const std::string excerpt =
      ExcerptAt(std::string(5000, 'a') + "X" + std::string(5000, 'b'), 1, 5001);
  EXPECT_LT(excerpt.size(), 300);
  EXPECT_EQ(excerpt.find('^') - excerpt.find('\n') - 1, excerpt.find('X'));
}

TEST(Text, UsersTextCannotDriveTheTerminalOrForgeALine) {
  const std::string hostile = "\x1b[2J\xC2\x9B\u2028\a\nb.py: ACCEPTED";
  Report report = Rejected("\n" + hostile.substr(0, 9));
  report.origin.path = hostile;
  report.review.set_task_name(hostile);
  report.review.mutable_findings(0)->set_message(hostile);
  report.review.mutable_findings(0)->mutable_path(0)->set_description(hostile);
  report.review.mutable_failure()->set_message(hostile);
  report.review.mutable_failure()->set_output(hostile);
  report.review.mutable_checks(1)->set_detail(hostile);
  report.review.add_kernels()->set_name(hostile);
  const std::string text = RenderText(report, {.verbose = true});
  for (const char* part : {"\x1b", "\xC2\x9B", "\u2028", "\a", "\nb.py"}) {
    EXPECT_THAT(text, Not(HasSubstr(part)));
  }
  EXPECT_THAT(text, HasSubstr("\\x1b[2J\\u{9b}\\u{2028}\\x07\\x0ab.py"));
}

TEST(Text, LongOutputKeepsItsStartAndItsEnd) {
  Report report = Rejected();
  for (int line = 1; line <= 100; ++line) {
    *report.review.mutable_failure()->mutable_output() += std::to_string(line) + "\n";
  }
  EXPECT_THAT(RenderText(report), HasSubstr("| 20\n      | ... 60 more lines ...\n      | 81\n"));
  EXPECT_THAT(RenderText(report, {.verbose = true}), HasSubstr("| 50\n"));
}

TEST(Text, WrappedCodeIsNotPlacedInItsWrapper) {
  Report report = Rejected();
  report.origin = {.path = "batch.jsonl", .line = 7, .wrapped = true};
  EXPECT_THAT(RenderText(report), testing::StartsWith("a.py:2:7: "));
  EXPECT_THAT(RenderText(report), HasSubstr("\nbatch.jsonl:7: REJECTED"));
}

TEST(JsonLines, IsOneLineWithTheContractsNames) {
  const std::string line = RenderJson(Rejected().review);
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  const Json review = Json::parse(line);
  EXPECT_EQ(review["verdict"], "VERDICT_REJECTED");
  EXPECT_EQ(review["findings"][0]["ruleId"], "input-mutation");
  EXPECT_EQ(review["timing"]["referenceMs"], 72.1);
}

TEST(JsonLines, ACleanReviewHasItsListOfFindings) {
  v1::Review review;
  EXPECT_EQ(RenderJson(review), "{\"findings\":[]}\n");
  review.set_id("a");
  EXPECT_EQ(RenderJson(review), "{\"id\":\"a\",\"findings\":[]}\n");
}

TEST(Sarif, EveryResultHasADescribedRuleAndALocation) {
  std::vector<Report> reports = {Rejected(), Rejected()};
  reports[0].review.add_findings()->set_refuted(true);
  reports[1].origin = {.path = "batch.jsonl", .line = 7, .wrapped = true};
  reports[1].review.clear_findings();
  reports[1].review.set_verdict(v1::VERDICT_INCONCLUSIVE);
  const Json run = Json::parse(RenderSarif(reports))["runs"][0];
  std::set<std::string> described;
  for (const Json& rule : run["tool"]["driver"]["rules"]) {
    for (const char* key : {"shortDescription", "fullDescription", "help"}) {
      EXPECT_NE(rule.at(key).at("text"), "");
    }
    described.insert(rule["id"]);
  }
  const Json& results = run["results"];
  ASSERT_EQ(results.size(), 2);
  for (const Json& result : results) EXPECT_TRUE(described.contains(result["ruleId"]));
  EXPECT_EQ(results[0]["level"], "error");
  EXPECT_EQ(results[0]["locations"][0]["physicalLocation"], Json::parse(R"({
    "artifactLocation": {"uri": "my%20runs/a.py"}, "region": {"startLine": 2, "startColumn": 7}})"));
  EXPECT_EQ(results[0]["codeFlows"][0]["threadFlows"][0]["locations"].size(), 1);
  EXPECT_EQ(results[1]["locations"][0]["physicalLocation"]["region"]["startLine"], 7);
  EXPECT_EQ(run["invocations"][0]["executionSuccessful"], true);
}

TEST(Sarif, NoReviewsGiveAnEmptyListOfResults) {
  EXPECT_EQ(Json::parse(RenderSarif({}))["runs"][0]["results"], Json::array());
}

TEST(RulePages, TheReferenceIsNotStale) {
  EXPECT_TRUE(ReadFile("docs/rule-reference.md").value_or("") == RuleReference())
      << "run: scripts/run rules list --format markdown > docs/rule-reference.md";
}

}  // namespace
}  // namespace scrutineer::render
