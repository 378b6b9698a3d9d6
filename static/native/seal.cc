#include "static/native/seal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/xxhash.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <vector>

#include "support/descriptor.h"
#include "support/files.h"
#include "support/hash.h"

namespace scrutineer::native {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockBytes = 256 << 10;

fs::path SealOf(fs::path header) { return header += ".sum"; }

// Empty if it cannot be read.
std::string Checksum(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0) return "";
  const std::string version = fmt::format("{} {} {} {}", facts.st_ino, facts.st_size,
                                          facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  static std::mutex mutex;
  static std::map<std::string, std::string> by_version;
  const std::scoped_lock lock(mutex);
  if (const auto known = by_version.find(version); known != by_version.end()) return known->second;

  std::string sums;
  std::vector<uint8_t> block(kBlockBytes);
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()))) {
    if (count < 0) return "";
    sums += fmt::format("{:x} ", llvm::xxh3_64bits(llvm::ArrayRef(block).take_front(count)));
  }
  return by_version[version] = Sha256(sums);
}

std::string SealFor(const fs::path& header, const fs::path& base) {
  return Checksum(header) + " " + (base.empty() ? "" : Checksum(base));
}

}  // namespace

absl::Status Seal(const fs::path& header, const fs::path& base) {
  return WriteFile(SealOf(header), SealFor(header, base));
}

bool IsSealed(const fs::path& header, const fs::path& base) {
  const absl::StatusOr<std::string> seal = ReadFile(SealOf(header));
  return seal.ok() && *seal == SealFor(header, base);
}

}  // namespace scrutineer::native
