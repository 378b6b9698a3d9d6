#pragma once

#include <set>
#include <string>
#include <vector>

#include "dynamic/probes/probe.h"

namespace scrutineer::dynamic {

inline constexpr Need kSeededWeights = {[](const Context& context) {
                                          return context.facts.profile.weight_sharing() ==
                                                 v1::WEIGHT_SHARING_SEEDED;
                                        },
                                        "The reference's weights are copied into the submission."};

// The first call of both models, constructed under a secret seed.
absl::StatusOr<Trial> RunUnderAnotherSeed(Env& env, const std::string& probe);

// Notes as tested, and returns, those of the weights whose new values that call has followed.
absl::StatusOr<std::set<std::string>> NoteReseeded(Env& env, const Trial& trial,
                                                   const std::vector<InitialTensor>& weights);

}  // namespace scrutineer::dynamic
