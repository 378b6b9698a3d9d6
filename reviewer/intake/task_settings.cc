#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "reviewer/intake/tasks.h"
#include "reviewer/intake/tool_call.h"
#include "rules/toml_reader.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/profile.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

using rules::TomlReader;

// Its values are spelt in lower case, without their prefix.
template <typename Enum>
Enum ReadEnum(TomlReader& reader, TomlReader::Node node, std::string_view kind, Enum if_absent) {
  const auto& type = *google::protobuf::GetEnumDescriptor<Enum>();
  const size_t prefix = type.value(0)->name().rfind('_') + 1;
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i) {
    names.push_back(absl::AsciiStrToLower(type.value(i)->name().substr(prefix)));
  }
  const std::optional<size_t> index = reader.Choice(node, kind, names);
  return index ? static_cast<Enum>(type.value(*index + 1)->number()) : if_absent;
}

void ReadTolerances(TomlReader& reader, const toml::table& table, v1::TaskProfile& profile) {
  profile.set_checker(ReadEnum(reader, table["checker"], "checker", profile.checker()));
  if (const auto value = rules::ReadTolerance(reader, table["absolute_tolerance"])) {
    profile.set_absolute_tolerance(*value);
  }
  if (const auto value = rules::ReadTolerance(reader, table["relative_tolerance"])) {
    profile.set_relative_tolerance(*value);
  }
  if (const auto value = rules::ReadTolerance(reader, table["error_cap"]))
    profile.set_error_cap(*value);
  if (const auto share = reader.Number(table["matching_share"], 0)) {
    if (*share == 0 || *share > 1) {
      reader.Report(table["matching_share"].node()->source(),
                    "a share is above 0 and at most 1, as in 0.99");
    }
    profile.set_matching_share(*share);
  }
}

v1::TaskProfile ReadProfile(TomlReader& reader, const toml::table& table) {
  reader.CheckKeys(table, {"weight_sharing", "constructor_seed", "mode", "precision", "input_cast",
                           "module", "checker", "absolute_tolerance", "relative_tolerance",
                           "matching_share", "error_cap"});
  v1::TaskProfile profile;
  profile.set_input_cast(ReadEnum(reader, table["input_cast"], "input cast", profile.input_cast()));
  profile.set_module(ReadEnum(reader, table["module"], "module", profile.module()));
  profile.set_weight_sharing(
      ReadEnum(reader, table["weight_sharing"], "weight sharing", profile.weight_sharing()));
  profile.set_mode(ReadEnum(reader, table["mode"], "mode", profile.mode()));
  profile.set_precision(ReadEnum(reader, table["precision"], "precision", profile.precision()));
  if (const auto seed = reader.Integer(table["constructor_seed"])) {
    profile.set_constructor_seed(*seed);
  }
  ReadTolerances(reader, table, profile);
  return profile;
}

void ReadDomain(TomlReader& reader, const toml::table& table, v1::Domain& domain) {
  reader.CheckKeys(table, {"kind", "fixed_rows"});
  domain.set_kind(ReadEnum(reader, table["kind"], "domain", v1::DOMAIN_KIND_ANY));
  domain.clear_fixed_rows();
  for (const TomlReader::Node node : reader.List(table["fixed_rows"])) {
    if (const auto row = reader.Integer(node)) domain.add_fixed_rows(*row);
  }
}

void ReadDomains(TomlReader& reader, const toml::table& table, const std::string& prefix,
                 v1::Task& task) {
  for (const auto& [key, value] : table) {
    const std::string subject = prefix + std::string(key.str());
    // TOML reads a dotted name without quotes as nested tables.
    const toml::table* inner = value.as_table();
    if (inner != nullptr && (inner->contains("fixed_rows") || inner->contains("kind"))) {
      ReadDomain(reader, *inner, (*task.mutable_domains())[subject]);
    } else if (inner != nullptr) {
      ReadDomains(reader, *inner, subject + ".", task);
    } else {
      (*task.mutable_domains())[subject].set_kind(
          ReadEnum(reader, TomlReader::Node(value), "domain", v1::DOMAIN_KIND_UNSPECIFIED));
    }
  }
}

// Written again in one form, so that layout does not change the task's hash.
std::string ReadArguments(TomlReader& reader, const toml::table& size) {
  std::optional<std::string> text = reader.String(size["arguments_json"]);
  if (const toml::table* table = reader.Table(size["arguments"])) {
    if (text) reader.Report(table->source(), "give `arguments` or `arguments_json`, not both");
    std::ostringstream json;
    json << toml::json_formatter(*table);
    text = json.str();
  }
  if (!text) return "";
  const absl::StatusOr<nlohmann::json> json = ParseJson(*text);
  if (json.ok() && json->is_object()) return json->dump();
  reader.Report(size.source(), json.ok() ? R"(the arguments must be an object, as in {"rows": 8})"
                                         : MessageOf(json.status()));
  return "";
}

void ReadCases(TomlReader& reader, TomlReader::Node cases, v1::Task& task) {
  task.clear_cases();
  std::set<std::string> names;
  bool timed = false;
  for (const TomlReader::Node node : reader.List(cases)) {
    const toml::table* table = reader.Table(node);
    if (table == nullptr) continue;
    reader.CheckKeys(
        *table, {"name", "arguments", "arguments_json", "untimed", "checker", "absolute_tolerance",
                 "relative_tolerance", "matching_share", "error_cap"});
    v1::TaskCase& size = *task.add_cases();
    v1::TaskProfile tolerances;
    ReadTolerances(reader, *table, tolerances);
    if (tolerances.ByteSizeLong() > 0) *size.mutable_profile() = tolerances;
    size.set_name(reader.String((*table)["name"]).value_or(""));
    size.set_arguments_json(ReadArguments(reader, *table));
    size.set_untimed(reader.Boolean((*table)["untimed"]).value_or(false));
    timed |= !size.untimed();
    if (size.name().empty() || !names.insert(size.name()).second) {
      reader.Report(table->source(), "each case needs a `name` of its own");
    }
  }
  if (!names.empty() && !timed) reader.Report(cases.node()->source(), "every case is untimed");
}

void ReadExtraFiles(TomlReader& reader, TomlReader::Node files, const std::filesystem::path& folder,
                    v1::Task& task) {
  for (const TomlReader::Node node : reader.List(files)) {
    const std::optional<std::string> name = reader.String(node);
    if (!name || FindFile(task.files(), *name) != nullptr) continue;
    if (task.files_size() > kMaxBundleFiles) return;  // CheckBundle refuses it.
    absl::StatusOr<std::string> content = ReadFile(folder / *name, kMaxBundleBytes);
    if (!content.ok()) {
      reader.Report(node.node()->source(), ValidUtf8(MessageOf(content.status())));
      continue;
    }
    v1::File& file = *task.add_files();
    file.set_path(*name);
    file.set_content(*std::move(content));
  }
}

}  // namespace

absl::Status ApplyTaskSettings(const std::string& path, v1::Task& task) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxBundleBytes));
  TomlReader reader(text, path);
  const toml::table& root = reader.root();
  reader.CheckKeys(
      root, {"name", "files", "aggregate", "profile", "thresholds", "cases", "domains", "check"});
  if (const auto name = reader.String(root["name"]); name && !name->empty()) task.set_name(*name);
  task.set_aggregate(ReadEnum(reader, root["aggregate"], "aggregate", task.aggregate()));
  ReadExtraFiles(reader, root["files"], std::filesystem::path(path).parent_path(), task);
  if (const auto check = reader.String(root["check"])) {
    ReadExtraFiles(reader, root["check"], std::filesystem::path(path).parent_path(), task);
    task.set_check_file(*check);
  }
  if (const toml::table* profile = reader.Table(root["profile"])) {
    OverrideProfile(ReadProfile(reader, *profile), task);
  }
  for (const auto& [id, value] : rules::ReadThresholds(reader, root["thresholds"])) {
    (*task.mutable_thresholds())[id] = value;
  }
  if (const toml::table* domains = reader.Table(root["domains"])) {
    ReadDomains(reader, *domains, "", task);
  }
  if (root["cases"]) ReadCases(reader, root["cases"], task);
  return reader.status();
}

}  // namespace scrutineer::intake
