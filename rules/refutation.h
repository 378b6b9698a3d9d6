#pragma once

#include "rules/catalogue.h"

namespace scrutineer::rules {

// Whether the run has disproved a suspicion of reading. Only the coverage of the finding's own
// subject can.
bool IsRefuted(const v1::Finding& finding, const Rule& rule, const v1::Evidence& evidence);

}  // namespace scrutineer::rules
