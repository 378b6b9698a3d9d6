#pragma once

#include <span>
#include <string>

#include "reviewer/render/report.h"

namespace scrutineer::render {

// One SARIF 2.1.0 log for all the reviews of a command. Ends with a newline.
std::string RenderSarif(std::span<const Report> reports);

}  // namespace scrutineer::render
