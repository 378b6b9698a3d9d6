#include "reviewer/render/json.h"

#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

namespace scrutineer::render {

std::string RenderJson(const google::protobuf::Message& message) {
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json);
  if (!status.ok()) json = nlohmann::json{{"error", status.ToString()}}.dump();
  return json + "\n";
}

}  // namespace scrutineer::render
