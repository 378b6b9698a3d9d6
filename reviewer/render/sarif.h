#pragma once

#include <span>
#include <string>

#include "reviewer/render/report.h"

namespace scrutineer::render {

// One SARIF 2.1.0 log for all the reviews of a command. Ends with a newline. Unless it is
// `complete`, the log says that the run failed, so that no one takes it for a clean one.
std::string RenderSarif(std::span<const Report> reports, bool complete = true);

}  // namespace scrutineer::render
