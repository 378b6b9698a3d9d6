#include "support/text.h"

#include <nlohmann/json.hpp>

namespace scrutineer {

std::string ValidUtf8(std::string_view text) {
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace scrutineer
