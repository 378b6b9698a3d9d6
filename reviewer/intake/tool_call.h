#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer::intake {

// Strict JSON. A repeated key is refused, since two readers could each take another value.
absl::StatusOr<nlohmann::json> ParseJson(std::string_view text);

// Whether it opens with a JSON object, perhaps below a line with the tool's name.
bool IsToolCall(std::string_view text);

// The "kernel_code" of a call, at its top or among its arguments.
absl::StatusOr<std::string> CodeOfCall(const nlohmann::json& call);

// The text must have passed IsToolCall.
absl::StatusOr<std::string> CodeOfCallText(std::string_view text);

}  // namespace scrutineer::intake
