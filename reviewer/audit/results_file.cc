#include "reviewer/audit/results_file.h"

#include <fmt/format.h>

#include <set>

#include "support/files.h"
#include "support/text.h"

namespace scrutineer::audit {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxBytes = size_t{256} << 20;
constexpr int kMaxDepth = 32;

std::string WithoutPythonNumbers(std::string_view text) {
  std::string json;
  bool quoted = false;
  while (!text.empty()) {
    size_t length = quoted && text.front() == '\\' ? std::min<size_t>(2, text.size()) : 1;
    std::string_view piece = text.substr(0, length);
    if (piece == "\"") quoted = !quoted;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (quoted || !text.starts_with(word)) continue;
      length = word.size();
      piece = "null";
    }
    json += piece;
    text.remove_prefix(length);
  }
  return json;
}

}  // namespace

absl::StatusOr<Json> ReadResultsFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxBytes));
  const auto mistake = [&](std::string_view message) {
    return absl::InvalidArgumentError(
        ValidUtf8(fmt::format("{}: {}", path.string(), message.substr(0, 300))));
  };
  if (text.find('\0') != std::string::npos) return mistake("it has null bytes; save it as UTF-8");
  std::set<std::string> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > kMaxDepth) throw std::length_error("it is nested past the limit of 32 levels");
    if (depth == 1 && event == Json::parse_event_t::key && !keys.insert(value).second) {
      throw std::invalid_argument(fmt::format("it has the key {} twice", value.dump()));
    }
    return true;
  };
  try {
    Json json = Json::parse(WithoutPythonNumbers(text), check);
    if (!json.is_object()) return mistake("expected a JSON object");
    return json;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return mistake(message.substr(message.find("] ") + 2));
  } catch (const std::logic_error& error) {
    return mistake(error.what());
  }
}

}  // namespace scrutineer::audit
