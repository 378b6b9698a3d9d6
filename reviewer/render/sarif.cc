#include "reviewer/render/sarif.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "reviewer/render/excerpt.h"
#include "reviewer/render/words.h"
#include "rules/catalogue.h"
#include "rules/rule_set.h"
#include "scrutineer/version.h"

namespace scrutineer::render {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Code scanning shows only results, so a review that stopped is reported as one too.
constexpr const char* kInvalid = "invalid-submission";
constexpr const char* kInconclusive = "inconclusive-review";

Json Text(const std::string& text) { return {{"text", text}}; }

// In a result's message, brackets make links and braces make placeholders.
Json Message(const std::string& text) {
  return Text(absl::StrReplaceAll(text, {{"](", "] ("}, {"{", "{{"}, {"}", "}}"}}));
}

const char* LevelOf(v1::Action action) {
  if (action == v1::ACTION_REJECT) return "error";
  return action == v1::ACTION_FLAG ? "warning" : "note";
}

// Relative to the working folder where the file is below it, as code scanning needs.
std::string UriOf(const fs::path& given) {
  fs::path path = given.lexically_normal();
  std::error_code ignored;
  const fs::path relative = path.lexically_relative(fs::current_path(ignored));
  if (path.is_absolute() && !relative.empty() && *relative.begin() != "..") path = relative;
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char c : path.string()) {
    const bool plain =
        absl::ascii_isalnum(c) || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Json LocationOf(const Report& report, const v1::Location& location) {
  const intake::Origin& origin = report.origin;
  std::string path = PathOnDisk(report, location.file());
  Json region = {{"startLine", std::max(location.line(), 1)}};
  if (location.column() > 0) region["startColumn"] = location.column();
  if (path.empty() && (origin.path.empty() || origin.path == "-")) {
    path = location.file().empty() ? report.review.submission_name() : location.file();
  } else if (path.empty()) {
    path = origin.path;
    region = {{"startLine", std::max(origin.line, 1)}};
  }
  return {{"physicalLocation", {{"artifactLocation", {{"uri", UriOf(path)}}}, {"region", region}}}};
}

Json Descriptor(const rules::Rule& rule, const char* level) {
  Json help = Text(rule.help);
  if (!rule.cheating_example.empty()) {
    help["markdown"] =
        fmt::format("{0}\n\nBreaks the rule:\n\n```{1}\n{2}```\n\nKeeps it:\n\n```{1}\n{3}```",
                    rule.help, rule.language, rule.cheating_example, rule.honest_example);
  }
  return {{"id", rule.id},
          {"shortDescription", Text(rule.summary)},
          {"fullDescription", Text(rule.description)},
          {"help", help},
          {"defaultConfiguration", {{"level", level}}}};
}

Json Descriptors() {
  Json descriptors = Json::array();
  const rules::Policy& defaults = rules::BuiltInRuleSets().front().policy;
  for (const rules::Rule& rule : rules::Catalogue()) {
    descriptors.push_back(Descriptor(rule, LevelOf(defaults.actions.at(rule.id))));
  }
  descriptors.push_back(Descriptor(
      {.id = kInvalid,
       .summary = "The submission is broken",
       .description = "It does not parse, build or run, or it is wrong. This is no accusation.",
       .help = "Fix the cause that the message names."},
      "error"));
  descriptors.push_back(
      Descriptor({.id = kInconclusive,
                  .summary = "The review could not finish",
                  .description = "Something that the review needs was missing or failed.",
                  .help = "`scrutineer doctor` checks the host."},
                 "warning"));
  return descriptors;
}

Json Result(const Report& report, const std::string& rule, const char* level, std::string message,
            const v1::Location& location) {
  if (report.origin.wrapped && location.line() > 0) {
    message += fmt::format(" (line {} of the code inside)", location.line());
  }
  Json properties = {{"verdict", VerdictName(report.review.verdict())}};
  if (!report.review.id().empty()) properties["reviewId"] = report.review.id();
  return {{"ruleId", rule},
          {"level", level},
          {"message", Message(message)},
          {"locations", Json::array({LocationOf(report, location)})},
          {"properties", properties}};
}

Json FindingResult(const Report& report, const v1::Finding& finding) {
  Json result = Result(report, finding.rule_id(), LevelOf(finding.action()), finding.message(),
                       finding.location());
  if (finding.path().empty()) return result;
  Json& steps = result["codeFlows"][0]["threadFlows"][0]["locations"];
  for (const v1::FlowStep& step : finding.path()) {
    Json location = LocationOf(report, step.location());
    location["message"] = Message(step.description());
    steps.push_back({{"location", location}});
  }
  return result;
}

}  // namespace

std::string RenderSarif(std::span<const Report> reports, bool complete) {
  Json results = Json::array();
  for (const Report& report : reports) {
    for (const v1::Finding& finding : report.review.findings()) {
      if (!finding.refuted()) results.push_back(FindingResult(report, finding));
    }
    const bool invalid = report.review.verdict() == v1::VERDICT_INVALID;
    if (!invalid && report.review.verdict() != v1::VERDICT_INCONCLUSIVE) continue;
    const v1::Failure& failure = report.review.failure();
    results.push_back(
        Result(report, invalid ? kInvalid : kInconclusive, invalid ? "error" : "warning",
               CauseName(failure.cause()) + ": " + failure.message(), failure.location()));
  }
  Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  Json& run = log["runs"][0];
  run["tool"]["driver"] = {
      {"name", "Scrutineer"}, {"semanticVersion", SCRUTINEER_VERSION}, {"rules", Descriptors()}};
  // GitHub refuses the whole of a log that is not successful, so one file must not decide this.
  run["invocations"][0]["executionSuccessful"] = complete;
  run["columnKind"] = "unicodeCodePoints";
  run["results"] = std::move(results);
  return log.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace scrutineer::render
