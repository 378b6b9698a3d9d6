#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace scrutineer {

std::string ValidUtf8(std::string_view text) {
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

absl::Status CheckLabel(std::string_view field, const std::string& text) {
  const auto control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (text.size() <= kMaxLabelBytes && std::ranges::none_of(text, control) &&
      text == ValidUtf8(text)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("{} must be one line of UTF-8, of at most {} bytes", field, kMaxLabelBytes));
}

}  // namespace scrutineer
