#include "reviewer/intake/random_inputs.h"

#include <absl/strings/ascii.h>

#include <regex>

namespace scrutineer::intake {

std::string DistributionByName(const std::string& name, const std::string& description,
                               const std::vector<int64_t>& shape) {
  const std::string text = absl::AsciiStrToLower(description);
  const auto named = [&](const char* pattern) {
    return std::regex_match(name, std::regex(pattern));
  };
  const auto says = [&](const char* words) { return text.find(words) != std::string::npos; };
  const bool matrix = shape.size() >= 2;
  const bool square = matrix && shape.back() == shape[shape.size() - 2];
  const bool binary = says("binary") || says("{0, 1}") || says("0 or 1") || says("1.0 for valid") ||
                      says("0.0 for masked");
  const std::initializer_list<std::pair<bool, const char*>> choices = {
      {named(R"(.*norm\d*_weight)"), "ones"},
      {named(R"(.*norm\d*_bias)"), "zeros"},
      {square && (named("(attention|causal)_mask") || (says("attention mask") && says("causal"))),
       "causal"},
      {named("(x|text|aspect_ratio|drop|attention)_mask") || (named(".*_mask") && binary),
       "binary"},
      {named("cos(_cached)?|rope_cos"), "cosine"},
      {named("sin(_cached)?|rope_sin"), "sine"},
      {named(R"((.*_)?(rstd|std|var)\d*|variance\d*|.*_variance)"), "positive"},
      {name == "A_cumsum", "summed_decay"},
      {name == "A_log", "log_decay"},
      {name == "A", "decay"},
      {name == "g", "gate"},
      {named("(attn|attention|routing)_weights") || (says("softmax") && says("output")), "softmax"},
      {matrix && named(R"((weight|.*_(weights?|projs?|weight_matrix))\d*)"), "fan_in"}};
  for (const auto& [chosen, distribution] : choices) {
    if (chosen) return distribution;
  }
  return "normal";
}

}  // namespace scrutineer::intake
