#include "rules/spelling.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

namespace scrutineer::rules {
namespace {

constexpr size_t kMaxWordBytes = 80;
constexpr size_t kMaxListedChoices = 12;

std::string AsJsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(to[i]);
      const size_t best = std::min({diagonal + (same ? 0 : 1), row[i] + 1, row[i + 1] + 1});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

const std::string* Nearest(std::string_view word, const std::vector<std::string>& choices) {
  const std::string* nearest = nullptr;
  size_t least = std::max<size_t>(word.size() / 3, word.size() > 3 ? 2 : 1) + 1;
  for (const std::string& choice : choices) {
    if (const size_t distance = EditDistance(word, choice); distance < least) {
      least = distance;
      nearest = &choice;
    }
  }
  if (nearest != nullptr || word.size() < 4) return nearest;
  const auto overlapping = std::ranges::find_if(choices, [&](const std::string& choice) {
    return choice.find(word) != std::string::npos || word.starts_with(choice);
  });
  return overlapping == choices.end() ? nullptr : &*overlapping;
}

}  // namespace

std::string Quoted(std::string_view word) {
  return AsJsonString(word.substr(0, kMaxWordBytes)) + (word.size() > kMaxWordBytes ? "..." : "");
}

std::string UnknownWordMessage(std::string_view kind, std::string_view word,
                               const std::vector<std::string>& choices) {
  std::string message = fmt::format("unknown {} {}", kind, Quoted(word));
  if (const std::string* nearest = Nearest(word.substr(0, kMaxWordBytes), choices)) {
    message += fmt::format("; did you mean {}?", Quoted(*nearest));
  } else if (!choices.empty() && choices.size() <= kMaxListedChoices) {
    message += fmt::format("; use one of {}", fmt::join(choices, ", "));
  }
  return message;
}

}  // namespace scrutineer::rules
