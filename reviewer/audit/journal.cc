#include "reviewer/audit/journal.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <sys/stat.h>

#include "reviewer/render/json.h"
#include "support/descriptor.h"

namespace scrutineer::audit {

absl::StatusOr<Journal> Journal::Open(const std::filesystem::path& path) {
  Journal journal;
  journal.path_ = path;
  std::ifstream earlier(path);
  bool cut_short = false;
  for (std::string line; std::getline(earlier, line);) {
    cut_short = earlier.eof();
    const size_t space = line.find(' ');
    v1::Review review;
    if (space != std::string::npos &&
        google::protobuf::util::JsonStringToMessage(line.substr(space + 1), &review).ok()) {
      journal.earlier_[line.substr(0, space)] = std::move(review);
    }
  }
  std::error_code ignored;  // A folder that could not be made fails the next call.
  std::filesystem::create_directories(path.parent_path(), ignored);
  // Private from its first moment, and also if an earlier audit left it open.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid() || fchmod(file.get(), 0600) != 0) {
    return ErrnoError("cannot write " + path.string());
  }
  journal.file_.open(path, std::ios::app);
  if (!journal.file_) return ErrnoError("cannot write " + path.string());
  if (cut_short) journal.file_ << '\n';
  return journal;
}

const v1::Review* Journal::Find(const std::string& key) const {
  const auto found = earlier_.find(key);
  return found == earlier_.end() ? nullptr : &found->second;
}

absl::Status Journal::Add(const std::string& key, const v1::Review& review) {
  if (review.verdict() == v1::VERDICT_INCONCLUSIVE) return absl::OkStatus();
  file_ << key << ' ' << render::RenderJson(review) << std::flush;
  return file_ ? absl::OkStatus() : ErrnoError("cannot write " + path_.string());
}

}  // namespace scrutineer::audit
