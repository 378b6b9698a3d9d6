#pragma once

#include <string>

#include "reviewer/render/report.h"

namespace scrutineer::render {

// Where a file of the submission is on the user's disk. Empty if it is not there as reviewed.
std::string PathOnDisk(const Report& report, const std::string& file);

// The source line with a caret below it, made printable. Empty if the report lacks that line.
std::string Excerpt(const Report& report, const v1::Location& location);

}  // namespace scrutineer::render
