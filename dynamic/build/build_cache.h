#pragma once

#include <filesystem>
#include <string>

#include "support/descriptor.h"

namespace scrutineer::dynamic {

// Archives of what submissions have compiled, which only a sandbox ever opens. The key covers the
// whole submission and task, so a submission can poison no build but its own; and an archive is
// made before any input is revealed. Failures only cost a rebuild, so they are not reported.
class BuildCache {
 public:
  explicit BuildCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // A private copy. An invalid descriptor if there is none, or it is not as it was stored.
  Descriptor Find(const std::string& key) const;
  // Also drops the archives used longest ago, to stay within 2 GiB.
  void Store(const std::string& key, int archive) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace scrutineer::dynamic
