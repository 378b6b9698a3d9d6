#include "tests/static/native/reading.h"

namespace scrutineer::native {

const char kCommon[] = R"(
  using torch::Tensor;
  __global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
  float* P(const Tensor& t) { return t.data_ptr<float>(); }
  #define LAUNCH(kernel, x, y) kernel<<<1, 32>>>(P(x), P(y))
)";

Extension Inline(const std::string& source, Language language) {
  return {
      .name = "example",
      .files = {{.path = "source", .text = source, .language = language, .implicit_headers = true}},
      .functions = {"run"}};
}

Summary Read(const Extension& extension) {
  const absl::StatusOr<Summary> summary = Summarise(extension);
  EXPECT_TRUE(summary.ok()) << summary.status();
  return summary.value_or(Summary{});
}

Summary ReadWithCommon(const std::string& source) {
  Summary summary = Read(Inline(kCommon + source));
  for (const Gap& gap : summary.gaps) ADD_FAILURE() << gap.what;
  return summary;
}

Function Named(const Summary& summary, const std::string& name) {
  const auto found = std::ranges::find(summary.functions, name, &Function::name);
  if (found != summary.functions.end()) return *found;
  ADD_FAILURE() << name << " is not exported";
  return {.result = Value{}};
}

Function Followed(const std::string& source) {
  Function function = Named(ReadWithCommon(source));
  for (const Gap& gap : function.gaps) ADD_FAILURE() << gap.what;
  return function;
}

Words Sources(const Function& function, const Value& value) {
  Words words;
  for (const Dependence& each : value.dependences) {
    if (each.origin == Origin::kContents) words.insert(function.parameters.at(each.index));
    if (each.origin == Origin::kState) words.insert("state");
    if (each.origin == Origin::kUnwritten) words.insert("unwritten");
    if (each.origin == Origin::kUnknown) words.insert("unknown");
  }
  return words;
}

Words Producers(const Value& value) {
  constexpr std::array kKinds = {"kernel ", "host ", "copy ", "library "};
  Words words;
  for (const Producer& each : value.producers)
    words.insert(kKinds.at(static_cast<size_t>(each.kind)) + each.name);
  return words;
}

}  // namespace scrutineer::native
