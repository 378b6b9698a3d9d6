#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "static/native/extension.h"
#include "static/python/parser.h"

namespace scrutineer::analysis {

using NativeReader = std::function<absl::StatusOr<native::Summary>(const native::Extension&)>;

enum class Owner { kSubmission, kTask };

struct Position {
  std::string file;
  int line = 0;
  int column = 0;
};

// Why an analysis stopped early.
struct Fault {
  enum Kind { kSyntax, kNoEntryPoint, kOverLimit, kRefusedInclude, kInstallation, kInternal };

  Kind kind = kSyntax;
  std::string message;
  Position position;
};

// The files of one submission and its task, each parsed at most once.
class Workspace {
 public:
  Workspace(Parser& parser, NativeReader read_native)
      : parser_(parser), read_native_(std::move(read_native)) {}

  // `content` must outlive the workspace.
  void Add(Owner owner, const std::string& path, std::string_view content);
  std::optional<int> Find(Owner owner, const std::string& path) const;
  std::vector<int> FilesOf(Owner owner) const;
  const std::string& PathOf(int file) const { return files_[file].path; }
  bool InTask(Place place) const {
    return place.file >= 0 && files_[place.file].owner == Owner::kTask;
  }

  Text Contents(int file) const;
  std::variant<const Tree*, Fault> Parse(int file);
  // Of code that the submission builds as a string.
  std::variant<const Tree*, Fault> Parse(const Text& code);
  const absl::StatusOr<native::Summary>& Summarise(const native::Extension& extension);

  Position PositionOf(Place place);

 private:
  struct File {
    Owner owner;
    std::string path;
    std::string_view text;  // As decoded, once it has been parsed as Python.
    const Tree* tree = nullptr;
    std::vector<uint32_t> line_starts;
    std::vector<uint32_t> continuation_bytes;
  };

  std::variant<const Tree*, Fault> ParseBytes(std::string_view bytes, const std::string& path,
                                              const Parser::Locate& locate);

  Parser& parser_;
  NativeReader read_native_;
  std::deque<File> files_;
  std::vector<std::unique_ptr<Tree>> trees_;
  std::map<std::pair<Place, std::string>, const Tree*> built_code_;
  std::map<std::string, absl::StatusOr<native::Summary>> summaries_;
};

}  // namespace scrutineer::analysis
