#include "support/hash.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace scrutineer {

std::string Sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

FieldHasher& FieldHasher::Add(std::string_view field) {
  digests_ += Sha256(field);
  return *this;
}

}  // namespace scrutineer
