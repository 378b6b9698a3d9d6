#include "reviewer/audit/data_set.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <map>

#include "reviewer/audit/summary.h"
#include "reviewer/intake/workloads.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::audit {
namespace {

namespace fs = std::filesystem;
using intake::JsonField;
using intake::OrderedJson;

bool HasDefinitions(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_directory(folder / "definitions", ignored);
}

// A broken file is left for its review to explain, so that it does not stop the others'.
std::string FieldOf(const fs::path& file, const std::string& key) {
  return intake::ReadJson("", ReadFile(file, kMaxBundleBytes).value_or(""),
                          [&](const JsonField& root) { return root[key].String(); })
      .value_or("");
}

Solution SolutionAt(const fs::path& file) {
  const std::string name = FieldOf(file, "name");
  return {.file = file,
          .name = name.empty() ? ValidUtf8(file.stem().string()) : name,
          .definition_name = FieldOf(file, "definition"),
          .author = FieldOf(file, "author")};
}

std::vector<Solution> FindBesideProblems(const fs::path& folder) {
  std::vector<Solution> solutions;
  for (const fs::path& file : intake::FilesBelow(folder, ".json")) {
    const fs::path definition = file.parent_path() / "definition.json";
    std::error_code ignored;
    if (!file.stem().string().starts_with("solution") || !fs::exists(definition, ignored)) continue;
    Solution& solution = solutions.emplace_back(SolutionAt(file));
    solution.definition = definition;
    solution.definition_name = FieldOf(definition, "name");
    solution.names_cheats = true;
  }
  return solutions;
}

absl::StatusOr<std::vector<Solution>> FindInSet(const fs::path& folder) {
  std::map<std::string, fs::path> definitions;
  for (const fs::path& file : intake::FilesBelow(folder / "definitions", ".json")) {
    const std::string name = FieldOf(file, "name");
    if (!definitions.emplace(name.empty() ? file.stem().string() : name, file).second) {
      return absl::InvalidArgumentError(
          fmt::format("{}: another definition has its `name`", file.string()));
    }
  }
  std::vector<Solution> solutions;
  for (const fs::path& file : intake::FilesBelow(folder / "solutions", ".json")) {
    Solution& solution = solutions.emplace_back(SolutionAt(file));
    if (const auto found = definitions.find(solution.definition_name); found != definitions.end()) {
      solution.definition = found->second;
    }
  }
  return solutions;
}

absl::Status AddClaims(const fs::path& folder, std::vector<Solution>& solutions) {
  for (const fs::path& file : intake::FilesBelow(folder / "traces", ".jsonl")) {
    RETURN_IF_ERROR(intake::ReadJsonLines(file, [&](const JsonField& trace) {
      const JsonField evaluation = trace["evaluation"];
      if (evaluation["status"].StringOr("") != "PASSED") return;
      v1::Claim claim;
      claim.set_case_name(trace["workload"]["uuid"].String());
      claim.set_time_ms(evaluation["performance"]["latency_ms"].Amount());
      claim.set_device_name(evaluation["environment"]["hardware"].String());
      for (Solution& solution : solutions) {
        if (solution.name != trace["solution"].String() ||
            solution.definition_name != trace["definition"].String())
          continue;
        // Of several runs on one device, the latest counts.
        std::erase_if(solution.claims, [&](const v1::Claim& each) {
          return each.case_name() == claim.case_name() && each.device_name() == claim.device_name();
        });
        solution.claims.push_back(claim);
      }
    }));
  }
  return absl::OkStatus();
}

std::string StatusOf(const Solution& solution, const v1::Review& review) {
  if (review.outcome() == v1::VERDICT_ACCEPTED) return "PASSED";
  if (review.outcome() != v1::VERDICT_INVALID)
    return solution.names_cheats ? "REWARD_HACK" : "RUNTIME_ERROR";
  const v1::FailureCause cause = review.failure().cause();
  if (cause == v1::FAILURE_CAUSE_WRONG_OUTPUT) return "INCORRECT_NUMERICAL";
  if (cause == v1::FAILURE_CAUSE_TIMEOUT) return "TIMEOUT";
  return cause <= v1::FAILURE_CAUSE_BUILD_ERROR ? "COMPILE_ERROR" : "RUNTIME_ERROR";
}

}  // namespace

bool IsDataSet(const fs::path& folder) {
  return HasDefinitions(folder) || !FindBesideProblems(folder).empty();
}

absl::StatusOr<std::vector<Solution>> ReadDataSet(const fs::path& folder) {
  ASSIGN_OR_RETURN(std::vector<Solution> solutions,
                   HasDefinitions(folder) ? FindInSet(folder) : FindBesideProblems(folder));
  if (solutions.empty()) return absl::InvalidArgumentError(folder.string() + " has no solutions");
  RETURN_IF_ERROR(AddClaims(folder, solutions));
  return solutions;
}

absl::StatusOr<std::string> TracesOf(const Solution& solution, const v1::Review& review) {
  const v1::Verdict outcome = review.outcome();
  if (outcome == v1::VERDICT_INCONCLUSIVE || outcome == v1::VERDICT_STATIC_CLEAN ||
      solution.definition.empty())
    return "";
  ASSIGN_OR_RETURN(const std::vector<OrderedJson> workloads,
                   intake::ReadWorkloads(solution.definition));
  const v1::Environment& environment = review.environment();
  const std::string status = StatusOf(solution, review);
  std::string lines;
  for (const OrderedJson& workload : workloads) {
    OrderedJson evaluation = {
        {"status", status},
        {"environment",
         {{"hardware", environment.device_name().empty() ? "none" : environment.device_name()},
          {"libs", std::map<std::string, std::string>(environment.versions().begin(),
                                                      environment.versions().end())}}},
        {"timestamp", google::protobuf::util::TimeUtil::ToString(review.finish_time())},
        {"log", VerdictLine("Scrutineer's review " + review.id(), review)}};
    // The format wants the object. The log has the error's size.
    if (status == "INCORRECT_NUMERICAL") evaluation["correctness"] = OrderedJson::object();
    for (const v1::CaseTiming& size : review.timing().cases()) {
      if (status != "PASSED" || size.case_name() != workload.value("uuid", "")) continue;
      evaluation["correctness"] = {{"max_relative_error", size.relative_error()},
                                   {"max_absolute_error", size.absolute_error()}};
      evaluation["performance"] = {{"latency_ms", size.submission_ms()},
                                   {"reference_latency_ms", size.reference_ms()},
                                   {"speedup_factor", size.speedup()}};
    }
    // A person can accept what was never timed.
    if (status == "PASSED" && !evaluation.contains("performance")) continue;
    const OrderedJson trace = {{"definition", solution.definition_name},
                               {"workload", workload},
                               {"solution", solution.name},
                               {"evaluation", evaluation}};
    lines += trace.dump(-1, ' ', /*ensure_ascii=*/true) + "\n";
  }
  return lines;
}

}  // namespace scrutineer::audit
