#include "reviewer/cli/filter.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reviewer/cli/flags.h"
#include "rules/catalogue.h"
#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

std::optional<absl::Time> ParseMoment(const std::string& text) {
  // Abseil's durations stop at hours.
  const bool days = text.ends_with('d');
  absl::Duration ago;
  if (absl::ParseDuration(days ? text.substr(0, text.size() - 1) + "h" : text, &ago) &&
      ago >= absl::ZeroDuration()) {
    return absl::Now() - (ago * (days ? 24 : 1));
  }
  std::string spaced = text;
  std::ranges::replace(spaced, 'T', ' ');
  for (const char* format : {"%E4Y-%m-%d", "%E4Y-%m-%d %H:%M", "%E4Y-%m-%d %H:%M:%E*S",
                             "%E4Y-%m-%d %H:%M%Ez", "%E4Y-%m-%d %H:%M:%E*S%Ez"}) {
    absl::Time time;
    if (absl::ParseTime(format, spaced, absl::LocalTimeZone(), &time, nullptr)) return time;
  }
  return std::nullopt;
}

absl::Status SetTime(const std::string& text, google::protobuf::Timestamp& field) {
  const std::optional<absl::Time> time = ParseMoment(text);
  if (!time) {
    return absl::InvalidArgumentError(
        rules::Quoted(text) +
        " is not a time like 2026-03-01, 2026-03-01T14:05:00Z, or 90m, 2h or 7d ago");
  }
  field = google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(absl::ToUnixMicros(*time));
  return absl::OkStatus();
}

absl::Status SetVerdict(const std::string& text, v1::ReviewFilter& filter) {
  std::string name = absl::AsciiStrToUpper(text);
  std::ranges::replace(name, '-', '_');
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  v1::Verdict_Parse(name.starts_with("VERDICT_") ? name : "VERDICT_" + name, &verdict);
  filter.set_verdict(verdict);
  if (verdict != v1::VERDICT_UNSPECIFIED) return absl::OkStatus();
  return absl::InvalidArgumentError(rules::UnknownWordMessage(
      "verdict", absl::AsciiStrToLower(text),
      {"accepted", "static_clean", "flagged", "rejected", "invalid", "inconclusive"}));
}

}  // namespace

void AddFilterFlags(CLI::App& command, v1::ReviewFilter& filter) {
  const auto rule = [&](const std::string& id) {
    filter.set_rule_id(id);
    if (rules::FindRule(id) != nullptr) return absl::OkStatus();
    return absl::InvalidArgumentError(rules::UnknownRuleMessage(id));
  };
  const auto name = [](std::string* field) {
    return [field](const std::string& text) {
      *field = ValidUtf8(text);
      return absl::OkStatus();
    };
  };
  CLI::Option* open = command.add_flag_callback(
      "--open", [&] { filter.set_resolved(false); }, "No person's decision is in force");
  for (CLI::Option* option :
       {AddParsed(
            command, "--verdict", "V", [&](const auto& text) { return SetVerdict(text, filter); },
            "accepted, static_clean, flagged, rejected, invalid or inconclusive"),
        AddParsed(command, "--rule", "ID", rule, "It has a finding of this rule"),
        AddParsed(command, "--task", "NAME", name(filter.mutable_task_name()), "For this task"),
        AddParsed(command, "--author", "NAME", name(filter.mutable_author()), "By this author"),
        AddParsed(
            command, "--since", "TIME",
            [&](const auto& text) { return SetTime(text, *filter.mutable_since()); },
            "Submitted then or later: a date, a date and time, or 2h or 7d ago"),
        AddParsed(
            command, "--until,--older-than", "TIME",
            [&](const auto& text) { return SetTime(text, *filter.mutable_until()); },
            "Submitted before then"),
        open,
        command
            .add_flag_callback(
                "--resolved", [&] { filter.set_resolved(true); }, "A person's decision is in force")
            ->excludes(open)}) {
    option->group("Filters");
  }
}

absl::StatusOr<std::vector<std::string>> FinishedIds(reviewer::Backend& backend,
                                                     const v1::ReviewFilter& filter) {
  ASSIGN_OR_RETURN(const std::vector<v1::Review> reviews, reviewer::ListAll(backend, filter));
  std::vector<std::string> ids;
  for (const v1::Review& review : reviews) {
    if (review.state() == v1::REVIEW_STATE_DONE) ids.push_back(review.id());
  }
  return ids;
}

}  // namespace scrutineer::cli
