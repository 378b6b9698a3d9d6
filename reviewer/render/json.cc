#include "reviewer/render/json.h"

#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "scrutineer/v1/review.pb.h"

namespace scrutineer::render {

std::string RenderJson(const google::protobuf::Message& message) {
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json);
  if (!status.ok()) json = nlohmann::json{{"error", status.ToString()}}.dump();
  // The mapping leaves an empty list out, and every review is promised to have this one.
  const auto* review = dynamic_cast<const v1::Review*>(&message);
  if (status.ok() && review != nullptr && review->findings().empty()) {
    json.insert(json.size() - 1, json == "{}" ? R"("findings":[])" : R"(,"findings":[])");
  }
  return json + "\n";
}

}  // namespace scrutineer::render
