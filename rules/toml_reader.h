#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/toml_library.h"
#include "support/status.h"

namespace scrutineer::rules {

// Reads a TOML file that a person wrote, and collects every mistake with its line. Each getter
// takes a node that may be absent, and gives nothing if it is absent or mistaken.
class TomlReader {
 public:
  using Node = toml::node_view<const toml::node>;

  // After a syntax error the root is empty.
  TomlReader(std::string_view text, std::string_view origin);

  const toml::table& root() const { return root_; }

  std::optional<std::string> String(Node node);
  std::optional<bool> Boolean(Node node);
  std::optional<int64_t> Integer(Node node);
  // Integers too, and `inf`.
  std::optional<double> Number(Node node, double minimum);
  const toml::table* Table(Node node);
  // The elements of a list, or a single value as a list of one.
  std::vector<Node> List(Node node);
  // The index of the choice, whatever the case of its letters.
  std::optional<size_t> Choice(Node node, std::string_view kind,
                               const std::vector<std::string>& choices);

  // Reports the keys that are not among `known`.
  void CheckKeys(const toml::table& table, const std::vector<std::string>& known);
  void Report(const toml::source_region& where, const std::string& message);

  // InvalidArgument with one line for each mistake: "origin:line:column: message".
  absl::Status status() const;

 private:
  template <typename Value>
  std::optional<Value> Exactly(Node node, std::string_view expected);
  void ReportType(Node node, std::string_view expected);

  std::string origin_;
  toml::table root_;
  std::multimap<toml::source_position, std::string> mistakes_;
};

// Reads a [thresholds] table, which rule sets and tasks both have.
std::map<std::string, double> ReadThresholds(TomlReader& reader, TomlReader::Node node);

// Reads a tolerance: finite, and not negative.
std::optional<double> ReadTolerance(TomlReader& reader, TomlReader::Node node);

}  // namespace scrutineer::rules
