#include "dynamic/build/build_cache.h"

#include <fmt/format.h>

#include "support/cache_folder.h"
#include "support/files.h"
#include "support/hash.h"

namespace scrutineer::dynamic {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxArchiveBytes = 256 << 20;
// An archive is followed by its SHA-256, in hex.
constexpr size_t kDigestBytes = 64;
constexpr uint64_t kMaxCacheBytes = uint64_t{2} << 30;

}  // namespace

Descriptor BuildCache::Find(const std::string& key) const {
  const absl::StatusOr<std::string> file = ReadFile(folder_ / key, kMaxArchiveBytes + kDigestBytes);
  if (!file.ok() || file->size() < kDigestBytes) return {};
  const std::string_view archive = std::string_view(*file).substr(0, file->size() - kDigestBytes);
  if (!file->ends_with(Sha256(archive))) return {};
  absl::StatusOr<Descriptor> copy = MakeMemoryFile(archive);
  if (!copy.ok()) return {};
  std::error_code ignored;
  fs::last_write_time(folder_ / key, fs::file_time_type::clock::now(), ignored);
  return *std::move(copy);
}

void BuildCache::Store(const std::string& key, int archive) const {
  const auto bytes = ReadFile(fmt::format("/proc/self/fd/{}", archive), kMaxArchiveBytes);
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  fs::permissions(folder_, fs::perms::owner_all, ignored);
  if (!bytes.ok() || !WriteFile(folder_ / key, *bytes + Sha256(*bytes)).ok()) return;
  DropOldest(folder_, kMaxCacheBytes, [](const fs::path& path) {
    std::error_code gone;
    const uintmax_t size = fs::file_size(path, gone);
    return gone ? 0 : size;
  });
}

}  // namespace scrutineer::dynamic
