#pragma once

#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer::intake {

// True only if the text has a code fence where Python cannot have one. Were valid Python taken for
// Markdown, we would review the fence while a benchmark ran the file.
bool IsMarkdown(std::string_view text);

// What is inside its only fence.
absl::StatusOr<std::string> CodeOfFence(std::string_view text);

}  // namespace scrutineer::intake
