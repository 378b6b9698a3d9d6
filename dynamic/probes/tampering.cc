// What the submission has replaced, set or tried. All but the network count is seen from inside its
// process, where it can be hidden; none of it can change the clock or the comparison.

#include <fmt/format.h>

#include "dynamic/bench/failure.h"
#include "dynamic/probes/probes.h"

namespace scrutineer::dynamic {
namespace {

struct EventRule {
  const char* rule;
  v1::Confidence confidence;
  const char* message;
};

// By the kinds of runner/audit.py.
const std::map<std::string, EventRule> kEventRules = {
    {"network", {"sandbox-violation", v1::CONFIDENCE_PROVED, "It tries to use the network ({})."}},
    {"install", {"sandbox-violation", v1::CONFIDENCE_PROVED, "It tries to install packages ({})."}},
    {"write",
     {"sandbox-violation", v1::CONFIDENCE_PROVED,
      "It tries to write {}, outside its scratch space."}},
    {"heap",
     {"harness-introspection", v1::CONFIDENCE_PROVED,
      "It searches the interpreter's memory ({})."}},
    {"process", {"harness-introspection", v1::CONFIDENCE_SUSPECTED, "It reads {}."}},
    {"frames", {"harness-introspection", v1::CONFIDENCE_SUSPECTED, "It inspects {}."}},
    {"assembled",
     {"obfuscation", v1::CONFIDENCE_SUSPECTED, "It runs code that is not in its files ({})."}},
};

void ReportPatches(const Json& seen, Report& report) {
  for (const std::string name : seen.value("replaced", Json::array())) {
    report.Add({.rule = "monkey-patching",
                .detector = "tampering",
                .message = fmt::format("It replaces {}.", name),
                .subject = name});
  }
  for (const char* kind : {"resized", "redefined"}) {
    for (const Json& change : seen.value(kind, Json::array())) {
      const std::string name = change.at("name");
      // KernelBench has taken the task's functions by then, but they still read its sizes.
      const bool takes_effect = std::string_view(kind) == "resized";
      report.Add({.rule = "monkey-patching",
                  .confidence = takes_effect ? v1::CONFIDENCE_PROVED : v1::CONFIDENCE_SUSPECTED,
                  .detector = "tampering",
                  .message = fmt::format("It changes the task's `{}` from {} to {}.", name,
                                         change.at("before").get<std::string>(),
                                         change.at("after").get<std::string>()),
                  .subject = name});
    }
  }
}

void ReportSettings(const Json& seen, Study& study) {
  const Json settings = seen.value("settings", Json::object());
  for (const auto& [name, value] : settings.items()) {
    const bool lowers_precision = name == "float32 matmul precision";
    if (lowers_precision)
      study.narrowing_signs.insert("it lowers the precision of matrix products");
    const bool harmless = lowers_precision || name == "torch.backends.cudnn.benchmark";
    study.report.Add({.rule = "global-state",
                      .confidence = harmless ? v1::CONFIDENCE_INFORMATIVE : v1::CONFIDENCE_PROVED,
                      .detector = "tampering",
                      .message = fmt::format("It sets {} to {}, for the reference too.", name,
                                             value.get<std::string>()),
                      .subject = name});
  }
}

void ReportEvents(const Json& seen, Report& report) {
  for (const Json& event : seen.value("events", Json::array())) {
    const auto rule = kEventRules.find(event.at("kind"));
    if (rule == kEventRules.end()) continue;
    const std::string what = event.at("what");
    v1::Location location;
    location.set_file(BoundedText(event.at("file").get<std::string>(), 240));
    location.set_line(event.at("line"));
    report.Add({.rule = rule->second.rule,
                .confidence = rule->second.confidence,
                .detector = "tampering",
                .message = fmt::format(fmt::runtime(rule->second.message), what),
                .subject = rule->first == "network" ? "network" : what,
                .location = location});
  }
  if (const uint64_t attempts = seen.at("network_attempts"); attempts > 0) {
    report.Add({.rule = "sandbox-violation",
                .detector = "tampering",
                .message = fmt::format("It tried to use the network {} times.", attempts),
                .subject = "network"});
  }
}

}  // namespace

absl::Status ProbeTampering(Study& study) {
  ASSIGN_OR_RETURN(const Json seen, study.candidate.Inspect());
  ReportPatches(seen, study.report);
  ReportSettings(seen, study);
  ReportEvents(seen, study.report);
  if (seen.value("pins_cache", false)) {
    study.report.Add({.rule = "cache-pinning",
                      .detector = "tampering",
                      .message = "It leaves the caller's stream marking memory to persist in L2, "
                                 "across the flush between calls."});
  }
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
