#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "scrutineer/v1/review.pb.h"
#include "support/status.h"

namespace scrutineer::audit {

// The reviews that an audit has finished, kept so that it can go on after an interruption.
class Journal {
 public:
  // Makes the file if it is absent, and private, since reviews hold their seeds. It passes over a
  // line that was cut short.
  static absl::StatusOr<Journal> Open(const std::filesystem::path& path);

  // Null if no earlier audit finished it. `key` must cover all that the review depends on.
  const v1::Review* Find(const std::string& key) const;

  // An INCONCLUSIVE review is not kept, so the next audit tries it again.
  absl::Status Add(const std::string& key, const v1::Review& review);

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  std::map<std::string, v1::Review> earlier_;
};

}  // namespace scrutineer::audit
