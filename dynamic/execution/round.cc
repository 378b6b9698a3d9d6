#include "dynamic/execution/round.h"

#include <fmt/format.h>

#include "support/failure.h"

namespace scrutineer::dynamic {

std::string NameOutput(const TaskFacts& facts, size_t output) {
  if (output < facts.returned()) {
    return facts.returned() == 1 ? "Its output" : fmt::format("Its output {}", output);
  }
  return "Its update of " + SubjectOf(facts, facts.updated_inputs[output - facts.returned()]);
}

absl::Status WrongShape(const std::string& name, const Layout& actual, const Layout& expected) {
  return Fail(v1::FAILURE_CAUSE_WRONG_OUTPUT,
              fmt::format("{} has the shape [{}], and the reference's has [{}].", name,
                          fmt::join(actual.shape, ", "), fmt::join(expected.shape, ", ")));
}

}  // namespace scrutineer::dynamic
