#pragma once

#include <spdlog/common.h>

#include <nlohmann/json.hpp>
#include <string_view>

namespace scrutineer::telemetry {

// For a command that a person runs: warnings in plain words on standard error, and no events.
void LogPlainly();

// For a server or a worker: everything as JSON Lines on standard error.
void LogAsJson(spdlog::level::level_enum level);

// `fields` is an object. A review's id goes in "review".
void LogEvent(spdlog::level::level_enum level, std::string_view event,
              nlohmann::ordered_json fields = nlohmann::ordered_json::object());

}  // namespace scrutineer::telemetry
