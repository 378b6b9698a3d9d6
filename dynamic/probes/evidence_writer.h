#pragma once

#include <string>

#include "dynamic/diagnosis/log.h"

namespace scrutineer::dynamic {

// Adds one case's log to the evidence. Only the first finding for a rule and subject is kept,
// unless a later one is surer. A check keeps the least complete status that any case gave it.
void WriteEvidence(const Log& log, const TaskFacts& facts, const std::string& case_name,
                   v1::Evidence& evidence);

}  // namespace scrutineer::dynamic
