#pragma once

#include <set>
#include <string>
#include <vector>

#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

// What the stand-in compilers say that they did (compilers/driver.h). A submission can forge it,
// so nothing passes by it.
struct BuildJournal {
  std::set<std::string> fast_files;
  // A sentence for each, with the reason.
  std::set<std::string> stock_files;
  // Recipes, in the order in which they were missed.
  std::vector<std::string> missing_headers;

  // What the compilers said of the files that they refused.
  std::vector<std::string> errors;

  static BuildJournal Parse(const std::string& text);
  // Adds the check "fast-build", unless nothing was compiled against PyTorch.
  void AddTo(v1::Evidence& evidence) const;
};

}  // namespace scrutineer::dynamic
