#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "reviewer/intake/json_field.h"

namespace scrutineer::intake {

using Axes = std::map<std::string, int64_t>;

// The size that a field gives: a number, an axis, or arithmetic on those as Python reads it.
int64_t SizeOf(const JsonField& field, const Axes& axes);

// A definition's constant axes, those that a workload gives, and those that follow from both.
Axes ResolveAxes(const JsonField& declared, const JsonField& given);

}  // namespace scrutineer::intake
