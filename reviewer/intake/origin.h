#pragma once

#include <string>

namespace scrutineer::intake {

// Where the user keeps a submission, so that a finding can point there.
struct Origin {
  // As typed: a file, a folder, or "-". Empty for a submission that came from a store.
  std::string path;
  bool folder = false;
  // Its line in a JSON Lines batch, else 0.
  int line = 0;
  // The code was inside JSON or Markdown, so its lines are not those of that file.
  bool wrapped = false;

  // "kernels/a.py", "batch.jsonl:3".
  std::string Describe() const {
    const std::string name = path == "-" ? "<stdin>" : path;
    return line == 0 ? name : name + ":" + std::to_string(line);
  }
};

}  // namespace scrutineer::intake
