#pragma once

#include <map>
#include <string>

#include "dynamic/runner/protocol.h"

namespace scrutineer::dynamic {

// One call of a sampler says little, so its statistics are summed over the calls of a review.
class DistributionTest {
 public:
  // What speaks against the calls so far. Empty if nothing does.
  std::string Add(const protocol::Plausibility& call);

 private:
  std::map<std::string, protocol::Deviation> sums_;
  std::string complaint_;
};

}  // namespace scrutineer::dynamic
