#pragma once

#include <gmock/gmock.h>

#include <string>

#include "dynamic/dynamic_stage.h"

namespace scrutineer::dynamic {

inline constexpr const char* kDoublingTask = R"(
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x
def get_inputs():
    return [torch.rand(64, 32)]
def get_init_inputs():
    return []
)";

// A submission whose `forward(self, x)` has that body, after those lines at the top of the file.
std::string WithForward(const std::string& body, const std::string& preamble = "");

Request MakeRequest(const std::string& submission, const std::string& task = kDoublingTask);

// One stage for the whole program, with small limits, which keeps its reference runners.
DynamicStage& SharedStage();

inline v1::Evidence Review(const Request& request) { return SharedStage().Run(request, {}); }

// The rules of the findings that could block.
std::vector<std::string> Accusations(const v1::Evidence& evidence);

MATCHER_P2(FailedWith, cause, text, "") {
  *result_listener << arg.failure().DebugString();
  return !arg.dynamic_finished() && arg.failure().cause() == cause &&
         arg.failure().message().find(text) != std::string::npos;
}

MATCHER(Finished, "") {
  *result_listener << arg.failure().DebugString();
  return arg.dynamic_finished() && !arg.has_failure();
}

}  // namespace scrutineer::dynamic

namespace scrutineer::v1 {

inline void PrintTo(const Evidence& evidence, std::ostream* stream) {
  for (const Finding& finding : evidence.findings()) *stream << finding.message() << '\n';
}

}  // namespace scrutineer::v1
