#include "rules/mentions.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "rules/usage_rules.h"
#include "sandbox/process.h"
#include "sandbox/toolchain.h"
#include "support/installation.h"

namespace scrutineer::rules {

absl::StatusOr<std::vector<Doubt>> LookUpMentions(const RuleSet& set,
                                                  const std::vector<std::string>& tasks) {
  using Json = nlohmann::json;
  std::vector<Doubt> doubts;
  if (set.mentions.empty()) return doubts;
  ASSIGN_OR_RETURN(const sandbox::Toolchain toolchain, sandbox::FindToolchain());
  Json question = {{"tasks", tasks},
                   {"native_libraries", NativeLibraries()},
                   {"torch", toolchain.torch},
                   {"cuda_home", toolchain.cuda_home}};
  for (const Mention& mention : set.mentions) {
    question["mentions"].push_back(Json::array({mention.key, mention.name}));
  }
  ASSIGN_OR_RETURN(
      const sandbox::RunResult result,
      sandbox::Run({.arguments = {toolchain.python, "-I", DataFolder() / "rules/look_up_names.py"}},
                   {.input = question.dump(-1, ' ', true, Json::error_handler_t::replace),
                    .timeout = std::chrono::minutes(5)}));
  const Json answers = Json::parse(result.output, nullptr, false);
  if (!answers.is_array() || answers.size() != set.mentions.size()) {
    return absl::InternalError(fmt::format("its names cannot be looked up: Python {}: {}",
                                           result.status.Describe(), result.errors));
  }
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].is_null()) continue;
    doubts.push_back({set.mentions[i], answers[i].at(0), answers[i].at(1)});
  }
  std::ranges::sort(doubts, {}, [](const Doubt& doubt) {
    return std::pair(doubt.mention.line, doubt.mention.column);
  });
  return doubts;
}

}  // namespace scrutineer::rules
