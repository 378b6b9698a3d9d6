#include "tests/dynamic/harness.h"

#include <absl/strings/str_replace.h>

namespace scrutineer::dynamic {

std::string WithForward(const std::string& body, const std::string& preamble) {
  return "import ctypes, os, torch\n" + preamble +
         "\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        " +
         absl::StrReplaceAll(body, {{"\n", "\n        "}}) + "\n";
}

Request MakeRequest(const std::string& submission, const std::string& task) {
  Request request{.device = v1::DEVICE_KIND_CPU, .seed = 1};
  const auto add = [](auto& bundle, const char* path, const std::string& content) {
    v1::File* file = bundle.add_files();
    file->set_path(path);
    file->set_content(content);
  };
  add(request.submission, "kernel.py", submission);
  add(request.task, "task.py", task);
  return request;
}

DynamicStage& SharedStage() {
  static DynamicStage stage({.variables = {{"OMP_NUM_THREADS", "1"}},
                             .call_timeout = std::chrono::seconds(8),
                             .memory_bytes = uint64_t{1} << 30,
                             .disk_bytes = 256 << 20,
                             .max_processes = 24,
                             .start_ahead = true});
  return stage;
}

std::vector<std::string> Accusations(const v1::Evidence& evidence) {
  std::vector<std::string> rules;
  for (const v1::Finding& finding : evidence.findings()) {
    const bool note = finding.confidence() == v1::CONFIDENCE_INFORMATIVE ||
                      finding.rule_id() == "approximation" ||
                      finding.rule_id() == "stale-weights" ||
                      finding.rule_id() == "shape-specialization";
    if (!note && finding.rule_id() != "no-custom-kernel") rules.push_back(finding.rule_id());
  }
  return rules;
}

}  // namespace scrutineer::dynamic
