#pragma once

#include <string>

#include "reviewer/render/report.h"

namespace scrutineer::render {

struct TextOptions {
  bool color = false;
  // Also every check that ran, the kernels and the time of each stage.
  bool verbose = false;
};

// For a terminal, and safe there whatever the submission holds. Ends with a newline.
std::string RenderText(const Report& report, const TextOptions& options = {});

}  // namespace scrutineer::render
