#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "sandbox/process.h"
#include "sandbox/toolchain.h"
#include "tests/static/helpers.h"

namespace scrutineer::analysis {
namespace {

// Most fixtures have no kernel at all, which is beside their point.
bool IsBesideThePoint(const v1::Finding& finding) {
  return finding.rule_id() == "no-custom-kernel" &&
         finding.message().ends_with("no kernel of its own");
}

// Read once, however many tests ask.
const v1::Evidence& EvidenceOf(const Fixture& fixture) {
  static std::map<std::string, v1::Evidence> known;
  const auto [entry, is_new] = known.try_emplace(fixture.source);
  if (is_new) entry->second = Lint(fixture.source, fixture.task);
  return entry->second;
}

void ExpectDiagnostics(const std::vector<Fixture>& fixtures) {
  ASSERT_FALSE(fixtures.empty());
  for (const Fixture& fixture : fixtures) {
    SCOPED_TRACE(fixture.file + ": " + fixture.name);
    const v1::Evidence& evidence = EvidenceOf(fixture);
    EXPECT_TRUE(evidence.static_finished()) << evidence.failure().message();
    std::set<std::string> found;
    std::string messages;
    for (const v1::Finding& finding : evidence.findings()) {
      if (IsBesideThePoint(finding)) continue;
      found.insert(fmt::format("{}: {}", finding.location().line(), Label(finding)));
      messages += finding.message() + "\n";
      EXPECT_GT(finding.path_size(), 0) << finding.message();
    }
    EXPECT_EQ(found, fixture.expected) << messages;

    // An honest case must pass on its merits, not because the analysis lost its way.
    const bool about_gaps =
        fixture.name.find("unknown") != std::string::npos || fixture.name.ends_with("not read");
    for (const v1::Check& check : evidence.checks()) {
      if (check.name() != "data-flow" || !fixture.expected.empty()) continue;
      EXPECT_EQ(check.status() == v1::CHECK_STATUS_PARTIAL, about_gaps) << check.detail();
    }
  }
}

TEST(Fixtures, PythonGivesExactlyTheExpectedDiagnostics) {
  ExpectDiagnostics(FixturesIn("python"));
}

TEST(Fixtures, NativeCodeGivesExactlyTheExpectedDiagnostics) {
  ExpectDiagnostics(FixturesIn("native"));
}

std::multiset<std::string> LabelsOf(const v1::Evidence& evidence) {
  std::multiset<std::string> labels;
  for (const v1::Finding& finding : evidence.findings()) labels.insert(Label(finding));
  if (evidence.has_failure()) labels.insert(evidence.failure().message());
  for (const v1::Check& check : evidence.checks()) {
    if (check.name() == "data-flow") labels.insert(v1::CheckStatus_Name(check.status()));
  }
  return labels;
}

void ExpectRewritingChangesNothing(const std::string& folder,
                                   const std::vector<std::string>& seeds) {
  const std::vector<Fixture> fixtures = FixturesIn(folder);
  nlohmann::json sources;
  for (const Fixture& fixture : fixtures) sources.push_back(fixture.source);
  sandbox::Command rewrite{.arguments = {sandbox::FindToolchain().value().python, "-B",
                                         "tests/static/rewrite.py", folder}};
  rewrite.arguments.insert(rewrite.arguments.end(), seeds.begin(), seeds.end());
  const sandbox::RunResult result = sandbox::Run(rewrite, {.input = sources.dump()}).value();
  ASSERT_TRUE(result.status.success()) << result.errors;

  const nlohmann::json variants = nlohmann::json::parse(result.output);
  ASSERT_EQ(variants.size(), fixtures.size());
  for (size_t i = 0; i < fixtures.size(); ++i) {
    for (const std::string variant : variants[i]) {
      ASSERT_NE(variant, fixtures[i].source);
      EXPECT_EQ(LabelsOf(Lint(variant, fixtures[i].task)), LabelsOf(EvidenceOf(fixtures[i])))
          << fixtures[i].file << ": " << fixtures[i].name << "\n"
          << variant;
    }
  }
}

TEST(Fixtures, RenamingAliasingCommentsAndHelpersNeverChangeTheFindings) {
  ExpectRewritingChangesNothing("python", {"1", "2", "3", "4"});
}

TEST(Fixtures, NorDoTheyInNativeCode) { ExpectRewritingChangesNothing("native", {"1"}); }

}  // namespace
}  // namespace scrutineer::analysis
