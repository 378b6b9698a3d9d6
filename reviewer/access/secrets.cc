#include "reviewer/access/secrets.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <stdexcept>
#include <vector>

#include "support/files.h"

namespace scrutineer::access {
namespace {

constexpr size_t kMaxPrivateFileBytes = size_t{16} << 20;

}  // namespace

std::string RandomHex(size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (RAND_bytes(random.data(), static_cast<int>(bytes)) != 1) {
    throw std::runtime_error("the system gives no random numbers");
  }
  return fmt::format("{:02x}", fmt::join(random, ""));
}

uint64_t RandomSeed() { return std::stoull(RandomHex(sizeof(uint64_t)), nullptr, 16) >> 1U; }

std::string Sign(std::string_view key, std::string_view message) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data(),
           nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL cannot compute an HMAC");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool SameSecret(std::string_view first, std::string_view second) {
  return first.size() == second.size() &&
         CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0;
}

absl::StatusOr<std::string> ReadPrivateFile(const std::filesystem::path& path) {
  using std::filesystem::perms;
  ASSIGN_OR_RETURN(std::string content, ReadFile(path, kMaxPrivateFileBytes));
  std::error_code ignored;
  const perms mode = std::filesystem::status(path, ignored).permissions();
  if ((mode & (perms::others_read | perms::others_write | perms::group_write)) != perms::none) {
    return absl::FailedPreconditionError(
        fmt::format("{0} is open to other users; run: chmod 600 {0}", path.string()));
  }
  return content;
}

}  // namespace scrutineer::access
