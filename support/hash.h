#pragma once

#include <string>
#include <string_view>

namespace scrutineer {

// In lower-case hex.
std::string Sha256(std::string_view bytes);

// Hashes a sequence of fields so that no two sequences share an encoding.
class FieldHasher {
 public:
  FieldHasher& Add(std::string_view field);
  std::string Hex() const { return Sha256(digests_); }

 private:
  std::string digests_;
};

}  // namespace scrutineer
