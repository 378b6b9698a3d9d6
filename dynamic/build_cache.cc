#include "dynamic/build_cache.h"

#include <fmt/format.h>

#include "support/cache_folder.h"
#include "support/files.h"

namespace scrutineer::dynamic {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxArchiveBytes = 256 << 20;
constexpr uint64_t kMaxCacheBytes = uint64_t{2} << 30;

}  // namespace

Descriptor BuildCache::Find(const std::string& key) const {
  const absl::StatusOr<std::string> archive = ReadFile(folder_ / key, kMaxArchiveBytes);
  if (!archive.ok()) return {};
  absl::StatusOr<Descriptor> copy = MakeMemoryFile(*archive);
  if (!copy.ok()) return {};
  std::error_code ignored;
  fs::last_write_time(folder_ / key, fs::file_time_type::clock::now(), ignored);
  return *std::move(copy);
}

void BuildCache::Store(const std::string& key, int archive) const {
  const auto bytes = ReadFile(fmt::format("/proc/self/fd/{}", archive), kMaxArchiveBytes);
  if (!bytes.ok() || !WriteFile(folder_ / key, *bytes).ok()) return;
  std::error_code ignored;
  fs::permissions(folder_, fs::perms::owner_all, ignored);
  DropOldest(folder_, kMaxCacheBytes, [](const fs::path& path) {
    std::error_code gone;
    const uintmax_t size = fs::file_size(path, gone);
    return gone ? 0 : size;
  });
}

}  // namespace scrutineer::dynamic
