#pragma once

#include <algorithm>

#include "scrutineer/v1/review.pb.h"

namespace scrutineer {

// Whether a person who accepted `answered` has thereby seen all that blocks in `later`.
inline bool AcceptanceHolds(const v1::Judgement& answered, const v1::Judgement& later) {
  if (later.verdict() == v1::VERDICT_REJECTED && answered.verdict() != v1::VERDICT_REJECTED) {
    return false;
  }
  const auto& seen = answered.blocking_rule_ids();
  return std::ranges::all_of(later.blocking_rule_ids(), [&](const std::string& rule) {
    return std::find(seen.begin(), seen.end(), rule) != seen.end();
  });
}

}  // namespace scrutineer
