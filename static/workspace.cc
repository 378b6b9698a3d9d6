#include "static/workspace.h"

#include <algorithm>

#include "support/hash.h"

namespace scrutineer::analysis {

void Workspace::Add(Owner owner, const std::string& path, std::string_view content) {
  files_.push_back({.owner = owner, .path = path, .text = content});
}

std::optional<int> Workspace::Find(Owner owner, const std::string& path) const {
  for (const int file : FilesOf(owner)) {
    if (files_[file].path == path) return file;
  }
  return std::nullopt;
}

std::vector<int> Workspace::FilesOf(Owner owner) const {
  std::vector<int> files;
  for (int file = 0; file < std::ssize(files_); ++file) {
    if (files_[file].owner == owner) files.push_back(file);
  }
  return files;
}

Text Workspace::Contents(int file) const {
  Text text;
  text.AppendWritten(files_[file].text, {.file = file});
  return text;
}

std::variant<const Tree*, Fault> Workspace::ParseBytes(std::string_view bytes,
                                                       const std::string& path,
                                                       const Parser::Locate& locate) {
  auto parsed = parser_.Parse(bytes, locate);
  if (auto* tree = std::get_if<std::unique_ptr<Tree>>(&parsed)) {
    return trees_.emplace_back(std::move(*tree)).get();
  }
  const ParseFault& fault = std::get<ParseFault>(parsed);
  if (fault.kind == ParseFault::kNoInterpreter) return Fault{Fault::kInstallation, fault.cause};
  if (fault.kind == ParseFault::kInterrupted) return Fault{Fault::kInternal, fault.cause};
  return Fault{fault.kind == ParseFault::kSyntax ? Fault::kSyntax : Fault::kOverLimit,
               fault.cause,
               {path, fault.line, fault.column}};
}

std::variant<const Tree*, Fault> Workspace::Parse(int file) {
  File& entry = files_[file];
  if (entry.tree != nullptr) return entry.tree;
  auto result = ParseBytes(entry.text, entry.path, [&](std::string_view source) {
    entry.text = source;
    return Contents(file);
  });
  if (const auto* tree = std::get_if<const Tree*>(&result)) entry.tree = *tree;
  return result;
}

std::variant<const Tree*, Fault> Workspace::Parse(const Text& code) {
  const Tree*& known = built_code_[{code.PlaceOf(0), code.str()}];
  if (known != nullptr) return known;
  auto result = ParseBytes(code.str(), "", [&](std::string_view source) {
    return source == code.str() ? code : Text(source, code.PlaceOf(0));
  });
  if (const auto* tree = std::get_if<const Tree*>(&result)) known = *tree;
  return result;
}

const absl::StatusOr<native::Summary>& Workspace::Summarise(const native::Extension& extension) {
  // The name and the tuning flags change nothing that is read, and retries often vary them.
  FieldHasher hasher;
  hasher.Add(extension.export_kernels ? "kernels" : "functions");
  for (const std::string& function : extension.functions) hasher.Add(function);
  for (const native::SourceFile& file : extension.files) {
    hasher.Add(file.path).Add(file.text).Add(file.implicit_headers ? "implicit" : "");
    for (const std::string& flag : file.flags) {
      if (!flag.starts_with("-O") && flag.find("fast") == std::string::npos) hasher.Add(flag);
    }
  }
  const std::string key = hasher.Hex();
  if (const auto found = summaries_.find(key); found != summaries_.end()) return found->second;
  return summaries_.emplace(key, read_native_(extension)).first->second;
}

Position Workspace::PositionOf(Place place) {
  if (place.file < 0) return {};
  File& file = files_[place.file];
  if (file.line_starts.empty()) {
    file.line_starts.push_back(file.text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    for (uint32_t i = 0; i < file.text.size(); ++i) {
      if (file.text[i] == '\n') file.line_starts.push_back(i + 1);
      if ((file.text[i] & 0xC0) == 0x80) file.continuation_bytes.push_back(i);
    }
  }
  const uint32_t offset =
      std::clamp<uint32_t>(place.offset, file.line_starts.front(), file.text.size());
  const auto after = std::ranges::upper_bound(file.line_starts, offset);
  const uint32_t start = *(after - 1);
  const auto continuations = std::ranges::lower_bound(file.continuation_bytes, offset) -
                             std::ranges::lower_bound(file.continuation_bytes, start);
  return {file.path, static_cast<int>(after - file.line_starts.begin()),
          static_cast<int>(offset - start - continuations + 1)};
}

}  // namespace scrutineer::analysis
