#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace scrutineer::render {

// Protobuf's JSON mapping, on one line that ends with a newline.
std::string RenderJson(const google::protobuf::Message& message);

}  // namespace scrutineer::render
