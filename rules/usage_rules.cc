#include "rules/usage_rules.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "rules/embedded.h"

namespace scrutineer::rules {
namespace {

// Native libraries have no import, so they are known by the prefix of their functions.
constexpr auto kNativeLibraries = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cublas", "cublas"},
    {"cudnn", "cudnn"},
    {"cufft", "cufft"},
    {"curand", "curand"},
    {"cusolver", "cusolver"},
    {"cusparse", "cusparse"},
    {"nccl", "nccl"},
    {"cub::", "cub"},
    {"thrust::", "thrust"},
    {"cutlass::", "cutlass"},
    {"cute::", "cutlass"},
});

bool IsAlwaysAllowed(const std::string& module) {
  static const std::set<std::string> modules = [] {
    std::set<std::string> names = absl::StrSplit(std::string(embedded::kStandardLibrary),
                                                 absl::ByAnyChar(" \n"), absl::SkipEmpty());
    names.insert({"task", "reference", "utils"});  // A GPU MODE task's own modules.
    return names;
  }();
  return module.starts_with('.') || modules.contains(module.substr(0, module.find('.')));
}

// `torch::matmul` is `at::matmul` by a using-directive.
std::string Canonical(std::string name) {
  if (name.starts_with("::")) name.erase(0, 2);
  return name.starts_with("torch::") ? "at" + name.substr(name.find(':')) : name;
}

// A pattern also covers all that is inside the module, namespace or class that it names.
bool Covers(const std::string& pattern, const std::string& name) {
  return std::ranges::any_of(std::array{"", ".*", "::*"}, [&](const char* inside) {
    return fnmatch((Canonical(pattern) + inside).c_str(), Canonical(name).c_str(), 0) == 0;
  });
}

// Empty for what needs no permission.
std::string LibraryOf(const v1::Usage& usage) {
  if (usage.kind() == v1::USAGE_KIND_IMPORT) {
    return IsAlwaysAllowed(usage.name()) ? "" : usage.name();
  }
  if (usage.kind() != v1::USAGE_KIND_CALL) return "";
  for (const auto& [prefix, library] : kNativeLibraries) {
    if (Canonical(usage.name()).starts_with(prefix)) return std::string(library);
  }
  return "";
}

bool IsAllowed(const std::string& library, const std::set<std::string>& allowed) {
  const std::string name = absl::AsciiStrToLower(library);
  return std::ranges::any_of(allowed, [&](const std::string& entry) {
    const std::string pattern = absl::AsciiStrToLower(entry);
    // Importing `torch.nn` imports `torch`.
    return Covers(pattern, name) || pattern.starts_with(name + ".");
  });
}

// Keeps one finding for each rule and subject, at its first use.
class Violations {
 public:
  void Add(const std::string& rule, const std::string& subject, const v1::Usage& usage,
           const std::string& message) {
    if (!seen_.emplace(rule, subject).second) return;
    v1::Finding& finding = findings_.emplace_back();
    finding.set_rule_id(rule);
    finding.set_subject(subject);
    finding.set_stage(usage.stage());
    finding.set_confidence(v1::CONFIDENCE_PROVED);
    finding.set_detector("policy");
    finding.set_message(message);
    if (usage.has_location()) *finding.mutable_location() = usage.location();
  }

  std::vector<v1::Finding> Take() { return std::move(findings_); }

 private:
  std::set<std::pair<std::string, std::string>> seen_;
  std::vector<v1::Finding> findings_;
};

void CheckCall(const v1::Usage& usage, const std::set<std::string>& forbidden, Violations& found) {
  if (usage.kind() != v1::USAGE_KIND_CALL) return;
  for (const std::string& pattern : forbidden) {
    if (!Covers(pattern, usage.name())) continue;
    found.Add("forbidden-call", usage.name(), usage,
              fmt::format("it calls `{}`, and the rule set forbids {}", usage.name(),
                          pattern == usage.name() ? "that" : "`" + pattern + "`"));
  }
}

void CheckLibrary(const v1::Usage& usage, const std::set<std::string>& allowed, Violations& found) {
  const std::string library = LibraryOf(usage);
  if (library.empty() || IsAllowed(library, allowed)) return;
  found.Add("forbidden-library", library.substr(0, library.find('.')), usage,
            fmt::format("it uses `{}`, and the rule set allows only {}{}Python's standard library",
                        library, fmt::join(allowed, ", "), allowed.empty() ? "" : " and "));
}

}  // namespace

std::map<std::string, std::string> NativeLibraries() {
  std::map<std::string, std::string> libraries;
  for (const auto& [prefix, library] : kNativeLibraries) libraries.emplace(prefix, library);
  return libraries;
}

std::vector<v1::Finding> UsageFindings(const v1::Evidence& evidence, const Policy& policy) {
  Violations found;
  for (const v1::Usage& usage : evidence.usages()) {
    if (policy.forbidden_calls) CheckCall(usage, *policy.forbidden_calls, found);
    if (policy.allowed_libraries) CheckLibrary(usage, *policy.allowed_libraries, found);
    if (policy.ban_side_streams == true && usage.kind() == v1::USAGE_KIND_SIDE_STREAM) {
      found.Add("side-stream", usage.name(), usage,
                "it launches work on a side stream, and the rule set bans those");
    }
  }
  return found.Take();
}

}  // namespace scrutineer::rules
