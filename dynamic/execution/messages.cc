#include "dynamic/execution/messages.h"

#include <absl/strings/escaping.h>

#include "dynamic/task/secret.h"
#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

protocol::Bundle BundleOf(const Files& files, const std::string& entry_file) {
  protocol::Bundle bundle{.entry = FindFile(files, entry_file)->path()};
  for (const v1::File& file : files) bundle.files[file.path()] = absl::Base64Escape(file.content());
  return bundle;
}

const char* DtypeOf(v1::Precision precision) {
  if (precision == v1::PRECISION_FP16) return "float16";
  return precision == v1::PRECISION_BF16 ? "bfloat16" : "float32";
}

std::vector<protocol::Parameter> ParametersOf(const auto& declared) {
  std::vector<protocol::Parameter> parameters;
  for (const v1::Parameter& each : declared) parameters.push_back({each.name(), each.dtype()});
  return parameters;
}

std::map<std::string, protocol::Declaration> DomainsOf(const v1::Task& task) {
  std::map<std::string, protocol::Declaration> domains;
  // The two enumerations have one order.
  for (const auto& [subject, domain] : task.domains()) {
    domains[subject] = {static_cast<Domain>(domain.kind()),
                        {domain.fixed_rows().begin(), domain.fixed_rows().end()}};
  }
  return domains;
}

}  // namespace

protocol::Open OpenRequest(const v1::Task& task, const v1::TaskCase& size, bool on_gpu) {
  const v1::TaskProfile profile = ProfileOf(task, size);
  const v1::TaskModel model = ModelOf(task);
  protocol::Bundle bundle = BundleOf(task.files(), task.entry_file());
  for (const v1::File& file : task.tensor_files()) {
    if (size.arguments_json().find('"' + file.path() + '"') == std::string::npos) continue;
    bundle.files[file.path()] = absl::Base64Escape(file.content());
  }
  return {.task = std::move(bundle),
          .model = {.reference = model.reference(),
                    .input_function = model.input_function(),
                    .constructor_function = model.constructor_function(),
                    .check_function = model.check_function(),
                    .entry_points = {model.entry_points().begin(), model.entry_points().end()},
                    .module_name = model.module_name(),
                    .packed_inputs = model.packed_inputs(),
                    .cases_are_keywords = model.cases_are_keywords(),
                    .copies_names = model.copies_names(),
                    .inputs = ParametersOf(model.inputs()),
                    .outputs = ParametersOf(model.outputs()),
                    .zeroes_destinations = model.zeroes_destinations(),
                    .check_file = task.check_file()},
          .profile = {.constructor_seed = profile.constructor_seed(),
                      .dtype = DtypeOf(profile.precision()),
                      .eval = profile.mode() == v1::MODEL_MODE_EVAL,
                      .state_dict = profile.weight_sharing() == v1::WEIGHT_SHARING_STATE_DICT,
                      .casts_all_inputs = profile.input_cast() == v1::INPUT_CAST_ALL,
                      .absolute_tolerance = profile.absolute_tolerance(),
                      .relative_tolerance = profile.relative_tolerance(),
                      .unordered = profile.checker() == v1::CHECKER_UNORDERED},
          .case_arguments = size.arguments_json(),
          .domains = DomainsOf(task),
          .on_gpu = on_gpu};
}

protocol::Load LoadRequest(const v1::Submission& submission, bool review_has_gpu) {
  return {.submission = BundleOf(submission.files(), submission.entry_file()),
          .entry_point = submission.entry_point(),
          .destination_passing = submission.destination_passing(),
          .without_gpu = !review_has_gpu};
}

protocol::Attach AttachRequest(const TaskFacts& facts, const ArenaPlan& plan,
                               const SharedMemory& arena, uint64_t heap_offset) {
  return {arena.size, heap_offset, plan.inputs, plan.outputs, static_cast<int>(facts.returned()),
          facts.keys};
}

std::vector<protocol::Call> CallsOf(const ArenaPlan& plan, const std::vector<std::string>& trees,
                                    uint64_t input_shift) {
  std::vector<protocol::Call> calls;
  calls.reserve(trees.size());
  for (int call = 0; call < std::ssize(trees); ++call) {
    calls.push_back({trees[call], input_shift + plan.InputsOf(call), plan.OutputsOf(call)});
  }
  return calls;
}

// The CPU generator takes only the low half of a seed, so this gives none of its bits away.
uint64_t CallSeedOf(uint64_t draw) { return Secret(draw >> 32, "call").Below(1 << 12); }

}  // namespace scrutineer::dynamic
