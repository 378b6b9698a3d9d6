#pragma once

#include <string>
#include <vector>

#include "scrutineer/v1/review.pb.h"

namespace scrutineer::render {

// "tested", "inert", "fixed", "untested".
std::string StateName(v1::CoverageState state);

// "input 3 (keep)", "norm.weight in case large".
std::string DescribeSubject(const v1::Coverage& row);

// "2 of 3 inputs and weights tested, 1 inert". Empty if nothing ran.
std::string SummariseCoverage(const v1::Review& review);

// The rows that a person would read, the untested ones first.
std::vector<v1::Coverage> CoverageToShow(const v1::Review& review);

}  // namespace scrutineer::render
