#pragma once

#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer {

// Whether nothing about the row's subject is left in doubt.
inline bool IsCovered(const v1::Coverage& row) {
  return row.state() == v1::COVERAGE_STATE_TESTED || row.state() == v1::COVERAGE_STATE_INERT ||
         row.state() == v1::COVERAGE_STATE_FIXED;
}

// Whether it is about something that the result may depend on, and not a property of the code.
inline bool IsAboutData(const v1::Coverage& row) {
  return row.kind() == v1::SUBJECT_KIND_INPUT || row.kind() == v1::SUBJECT_KIND_WEIGHT;
}

}  // namespace scrutineer
