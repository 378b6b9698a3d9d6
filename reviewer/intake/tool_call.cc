#include "reviewer/intake/tool_call.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <vector>

#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 32;
constexpr int kMaxObjects = 20000;
constexpr size_t kMaxToolNameBytes = 200;
constexpr size_t kMaxMessageBytes = 200;
constexpr std::string_view kBlanks = " \t\r\n";

// Where the object starts, or npos.
size_t FindObject(std::string_view text) {
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos || text[first] == '{') return first;
  // A line that has none of these cannot be Python that goes on in the next.
  const size_t end = text.find_first_of("\r\n=([{#\"'\\`", first);
  if (end == std::string_view::npos || end - first > kMaxToolNameBytes ||
      (text[end] != '\n' && text[end] != '\r')) {
    return std::string_view::npos;
  }
  const size_t next = text.find_first_not_of(kBlanks, end);
  return next != std::string_view::npos && text[next] == '{' ? next : std::string_view::npos;
}

std::string Describe(const Json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  // What follows may be the whole of the code.
  return ValidUtf8(message.substr(0, std::min(message.find("; last read"), kMaxMessageBytes)));
}

absl::Status CollectCode(const Json& object, std::vector<std::string>& found) {
  if (!object.is_object()) return absl::OkStatus();
  if (const auto code = object.find("kernel_code"); code != object.end()) {
    if (!code->is_string()) return absl::InvalidArgumentError(R"("kernel_code" is not a string)");
    found.push_back(code->get<std::string>());
  }
  for (const char* key : {"function", "arguments", "input", "parameters"}) {
    const auto inner = object.find(key);
    if (inner == object.end()) continue;
    // Some APIs hand over the arguments as JSON inside a string.
    if (inner->is_string() && key == std::string_view("arguments")) {
      ASSIGN_OR_RETURN(const Json arguments, ParseJson(inner->get_ref<const std::string&>()));
      RETURN_IF_ERROR(CollectCode(arguments, found));
    } else {
      RETURN_IF_ERROR(CollectCode(*inner, found));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  std::vector<std::set<std::string>> keys;
  int objects = 0;
  const auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::object_start) {
      keys.emplace_back();
      ++objects;
    } else if (event == Json::parse_event_t::object_end) {
      keys.pop_back();
    } else if (event == Json::parse_event_t::key && !keys.back().insert(value).second) {
      throw std::runtime_error(
          fmt::format("the JSON has the key {} twice", rules::Quoted(value.get<std::string>())));
    }
    if (depth > kMaxDepth || objects > kMaxObjects) {
      throw std::length_error(fmt::format("the JSON is past the limit of {} levels or {} objects",
                                          kMaxDepth, kMaxObjects));
    }
    return true;
  };
  // The parser would take it for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError("broken JSON: it has a null byte");
  }
  try {
    return Json::parse(text, check);
  } catch (const Json::exception& error) {
    std::string message = Describe(error);
    // The text may be any line of a batch.
    if (text.find('\n') == std::string_view::npos)
      absl::StrReplaceAll({{"line 1, ", ""}}, &message);
    return absl::InvalidArgumentError("broken JSON: " + message);
  } catch (const std::length_error& error) {
    return absl::OutOfRangeError(error.what());
  } catch (const std::runtime_error& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

bool IsToolCall(std::string_view text) { return FindObject(text) != std::string_view::npos; }

absl::StatusOr<std::string> CodeOfCall(const Json& call) {
  std::vector<std::string> found;
  RETURN_IF_ERROR(CollectCode(call, found));
  if (found.size() == 1) return std::move(found.front());
  return absl::InvalidArgumentError(
      found.empty() ? R"(the JSON has no "kernel_code"; write {"kernel_code": "<the Python file>"})"
                    : R"(the JSON has "kernel_code" more than once, so it is ambiguous)");
}

absl::StatusOr<std::string> CodeOfCallText(std::string_view text) {
  const size_t start = FindObject(text);
  const std::string_view heading = text.substr(0, start);
  if (heading.find('<') != std::string_view::npos) {
    // <tool_call> ... </tool_call>
    const size_t closing = text.rfind("</");
    if (closing != std::string_view::npos && closing > text.rfind('}')) {
      text = text.substr(0, closing);
    }
  }
  // Blank lines stand in for the heading, so that an error has the file's own line.
  std::string json(std::ranges::count(heading, '\n'), '\n');
  json += text.substr(start);
  ASSIGN_OR_RETURN(const Json call, ParseJson(json));
  return CodeOfCall(call);
}

}  // namespace scrutineer::intake
