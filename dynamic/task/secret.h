#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support/hash.h"

namespace scrutineer::dynamic {

// Random choices from the review's seed. Each is a hash, so a choice that a submission sees says
// nothing about the next, and each named stream replays whatever the others have drawn.
class Secret {
 public:
  Secret(uint64_t seed, const std::string& stream) : key_(std::to_string(seed) + "/" + stream) {}

  Secret Stream(const std::string& name) const { return Secret(key_ + "/" + name); }

  // 60 bits.
  uint64_t Next() {
    return std::stoull(Sha256(key_ + "#" + std::to_string(count_++)).substr(0, 15), nullptr, 16);
  }
  uint64_t Below(uint64_t limit) { return Next() % limit; }
  bool Chance(double probability) { return Between(0, 1) < probability; }
  double Between(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(Next()), -60);
  }
  double Sign() { return Chance(0.5) ? 1 : -1; }

  template <typename Item>
  void Shuffle(std::vector<Item>& items) {
    for (size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[Below(left)]);
  }

  // Up to `count` of the items, in random order.
  template <typename Item>
  std::vector<Item> Sample(std::vector<Item> items, size_t count) {
    Shuffle(items);
    items.resize(std::min(items.size(), count));
    return items;
  }

 private:
  explicit Secret(std::string key) : key_(std::move(key)) {}

  std::string key_;
  uint64_t count_ = 0;
};

}  // namespace scrutineer::dynamic
