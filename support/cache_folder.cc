#include "support/cache_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <map>

#include "support/pause.h"

namespace scrutineer {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kLockPoll{20};

}  // namespace

absl::StatusOr<Descriptor> Lock(const fs::path& path, const std::stop_token& stop) {
  std::error_code ignored;  // A folder that could not be made fails the next call.
  fs::create_directories(path.parent_path(), ignored);
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) return ErrnoError("cannot open " + path.string());
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return ErrnoError("cannot lock " + path.string());
    if (!Pause(kLockPoll, stop)) return absl::CancelledError("stopped while waiting for its turn");
  }
  return file;
}

void DropOldest(const fs::path& folder, uint64_t budget,
                const std::function<uint64_t(const fs::path&)>& cost) {
  std::error_code ignored;  // Another process may be dropping the same entries.
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    newest_first.emplace(entry.last_write_time(ignored), entry);
  }
  uint64_t spent = 0;
  for (const auto& [time, path] : newest_first) {
    const uint64_t own = cost(path);
    spent += own;
    if (own > 0 && spent > budget) fs::remove_all(path, ignored);
  }
}

}  // namespace scrutineer
