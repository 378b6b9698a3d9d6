#include "reviewer/telemetry/log.h"

#include <spdlog/cfg/env.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace scrutineer::telemetry {
namespace {

constexpr const char* kEvents = "events";

// In ASCII, so that users' text is safe on a terminal too.
std::string Dump(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
}

// An event's members as they are, and any other line as a "message".
class JsonMembers : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& line, const std::tm&,
              spdlog::memory_buf_t& out) override {
    std::string object(line.payload.data(), line.payload.size());
    if (line.logger_name != kEvents) object = Dump({{"message", object}});
    out.append(object.data() + 1, object.data() + object.size() - 1);
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMembers>();
  }
};

std::shared_ptr<spdlog::logger> MakeLogger(const char* name) {
  return std::make_shared<spdlog::logger>(name, std::make_shared<spdlog::sinks::stderr_sink_mt>());
}

}  // namespace

void LogPlainly() {
  spdlog::set_default_logger(MakeLogger(""));
  spdlog::set_pattern("scrutineer: %l: %v");
  spdlog::set_level(spdlog::level::warn);
  spdlog::cfg::load_env_levels();
}

void LogAsJson(spdlog::level::level_enum level) {
  spdlog::set_default_logger(MakeLogger(""));
  spdlog::drop(kEvents);
  spdlog::register_logger(MakeLogger(kEvents));
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JsonMembers>('*').set_pattern(
      R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%*})");
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(level);
}

void LogEvent(spdlog::level::level_enum level, std::string_view event,
              nlohmann::ordered_json fields) {
  const auto logger = spdlog::get(kEvents);
  if (logger == nullptr || !logger->should_log(level)) return;
  nlohmann::ordered_json line = {{"event", event}};
  for (const auto& [name, value] : fields.items()) line[name] = std::move(value);
  logger->log(level, Dump(line));
}

}  // namespace scrutineer::telemetry
