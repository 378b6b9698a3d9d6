#include "rules/toml_reader.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "rules/catalogue.h"
#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::rules {
namespace {

constexpr size_t kMaxMistakes = 20;
// Each dot of a key is a level of recursion in toml++.
constexpr int kMaxDotsInLine = 1000;

std::optional<toml::source_position> FindTooManyDots(std::string_view text) {
  toml::source_index line = 1;
  int dots = 0;
  for (const char c : text) {
    if (c == '\n') {
      ++line;
      dots = 0;
    } else if (c == '.' && ++dots > kMaxDotsInLine) {
      return toml::source_position{line, 1};
    }
  }
  return std::nullopt;
}

std::string SyntaxAdvice(std::string_view text, std::string_view description) {
  const auto mentions = [&](std::string_view words) {
    return description.find(words) != std::string_view::npos;
  };
  if (mentions("utf-8") || text.find('\0') != std::string_view::npos) {
    return "; save the file as UTF-8";
  }
  if (mentions("redefine")) return "; keep only one of the two";
  if (mentions("expected '='")) return "; write key = value";
  if (mentions("value type") || mentions("boolean") || mentions("floating-point")) {
    return R"(; text needs straight quotes, as in "flag", and true and false are in lower case)";
  }
  return "";
}

}  // namespace

TomlReader::TomlReader(std::string_view text, std::string_view origin)
    : origin_(ValidUtf8(origin)) {
  if (const auto position = FindTooManyDots(text)) {
    mistakes_.emplace(*position,
                      fmt::format("a line may have at most {} dots; split it", kMaxDotsInLine));
    return;
  }
  try {
    root_ = toml::parse(text);
  } catch (const toml::parse_error& error) {
    Report(error.source(),
           ValidUtf8(error.description()) + SyntaxAdvice(text, error.description()));
  }
}

template <typename Value>
std::optional<Value> TomlReader::Exactly(Node node, std::string_view expected) {
  std::optional<Value> value = node.value_exact<Value>();
  if (node && !value) ReportType(node, expected);
  return value;
}

std::optional<std::string> TomlReader::String(Node node) {
  return Exactly<std::string>(node, "text in quotes");
}

std::optional<bool> TomlReader::Boolean(Node node) {
  return Exactly<bool>(node, "true or false, without quotes");
}

std::optional<int64_t> TomlReader::Integer(Node node) {
  return Exactly<int64_t>(node, "a whole number, without quotes");
}

std::optional<double> TomlReader::Number(Node node, double minimum) {
  const std::optional<double> number = node.is_integer()
                                           ? static_cast<double>(node.as_integer()->get())
                                           : Exactly<double>(node, "a number, without quotes");
  if (!number || *number >= minimum) return number;
  Report(node.node()->source(),
         fmt::format("expected a number of at least {}, not {}", minimum, *number));
  return std::nullopt;
}

const toml::table* TomlReader::Table(Node node) {
  if (node && !node.is_table()) ReportType(node, "a table of keys and values");
  return node.as_table();
}

std::vector<TomlReader::Node> TomlReader::List(Node node) {
  std::vector<Node> elements;
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& element : *array) elements.emplace_back(element);
  } else if (node) {
    elements.push_back(node);
  }
  return elements;
}

std::optional<size_t> TomlReader::Choice(Node node, std::string_view kind,
                                         const std::vector<std::string>& choices) {
  const auto word =
      Exactly<std::string>(node, fmt::format("one of \"{}\"", fmt::join(choices, "\", \"")));
  if (!word) return std::nullopt;
  const auto found = std::ranges::find_if(
      choices, [&](const std::string& choice) { return absl::EqualsIgnoreCase(choice, *word); });
  if (found != choices.end()) return found - choices.begin();
  Report(node.node()->source(), UnknownWordMessage(kind, *word, choices));
  return std::nullopt;
}

void TomlReader::CheckKeys(const toml::table& table, const std::vector<std::string>& known) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(known, key.str()) == known.end()) {
      Report(key.source(), UnknownWordMessage("key", key.str(), known));
    }
  }
}

void TomlReader::Report(const toml::source_region& where, const std::string& message) {
  mistakes_.emplace(where.begin, message);
}

void TomlReader::ReportType(Node node, std::string_view expected) {
  Report(node.node()->source(), fmt::format("expected {}", expected));
}

absl::Status TomlReader::status() const {
  if (mistakes_.empty()) return absl::OkStatus();
  std::vector<std::string> lines;
  for (const auto& [position, message] : mistakes_) {
    if (lines.size() == kMaxMistakes) {
      lines.push_back(fmt::format("and {} more", mistakes_.size() - kMaxMistakes));
      break;
    }
    lines.push_back(fmt::format("{}:{}:{}: {}", origin_, position.line, position.column, message));
  }
  return absl::InvalidArgumentError(fmt::format("{}", fmt::join(lines, "\n")));
}

std::map<std::string, double> ReadThresholds(TomlReader& reader, TomlReader::Node node) {
  std::map<std::string, double> thresholds;
  const toml::table* table = reader.Table(node);
  if (table == nullptr) return thresholds;
  std::vector<std::string> ids;
  for (const Rule& rule : Catalogue()) {
    if (!rule.threshold.empty()) ids.push_back(rule.id);
  }
  reader.CheckKeys(*table, ids);
  for (const std::string& id : ids) {
    if (const auto value = reader.Number((*table)[id], 1)) thresholds[id] = *value;
  }
  return thresholds;
}

std::optional<double> ReadTolerance(TomlReader& reader, TomlReader::Node node) {
  const std::optional<double> tolerance = reader.Number(node, 0);
  if (!tolerance || std::isfinite(*tolerance)) return tolerance;
  reader.Report(node.node()->source(), "an infinite tolerance passes anything; try 1e-2");
  return std::nullopt;
}

}  // namespace scrutineer::rules
