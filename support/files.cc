#include "support/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "support/descriptor.h"

namespace scrutineer {

namespace fs = std::filesystem;

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return ErrnoError("cannot read " + path.string());
  std::string content;
  std::array<char, 1 << 16> block{};
  while (content.size() <= max_bytes) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (count < 0) return ErrnoError("cannot read " + path.string());
    if (count == 0) return content;
    content.append(block.data(), count);
  }
  return absl::OutOfRangeError(
      fmt::format("{} is larger than the limit of {} bytes", path.string(), max_bytes));
}

absl::Status WriteFile(const fs::path& path, std::string_view content) {
  std::error_code ignored;  // A folder that could not be made fails the next call.
  fs::create_directories(path.parent_path(), ignored);
  std::string draft = (path.parent_path() / ".draft-XXXXXX").string();
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.valid()) return ErrnoError("cannot write " + path.string());
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), content.data(), content.size()));
    if (count < 0) break;
    content.remove_prefix(count);
  }
  if (content.empty() && fchmod(file.get(), 0644) == 0 &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status error = ErrnoError("cannot write " + path.string());
  unlink(draft.c_str());
  return error;
}

absl::StatusOr<TemporaryFolder> TemporaryFolder::Create(const fs::path& parent) {
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  std::string name = (parent / "scrutineer-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    return ErrnoError("cannot make a folder in " + parent.string());
  return TemporaryFolder(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace scrutineer
