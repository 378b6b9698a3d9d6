#include "reviewer/intake/definition.h"

#include <fmt/format.h>

#include <algorithm>

#include "reviewer/intake/axes.h"
#include "reviewer/intake/random_inputs.h"
#include "reviewer/intake/safetensors.h"
#include "rules/spelling.h"
#include "support/bundle.h"

namespace scrutineer::intake {
namespace {

constexpr int kProbedWorkloads = 3;
constexpr size_t kMaxParameters = 128;
constexpr size_t kMaxNameBytes = 100;
constexpr const char* kReferenceFile = "reference.py";

std::string DtypeOf(const JsonField& parameter) {
  if (parameter["dtype"].String() == "float4_e2m1") return "float4_e2m1fn_x2";
  std::vector<std::string> names;
  for (const auto& [name, stored] : TensorTypes()) names.push_back(name);
  return parameter["dtype"].Choice(names);
}

std::string PathOfTensorFile(ptrdiff_t index) {
  return fmt::format("tensors/{}.safetensors", index);
}

void Declare(const JsonField& list, google::protobuf::RepeatedPtrField<v1::Parameter>& parameters) {
  const std::vector<JsonField> members = list.Members();
  if (members.empty() || members.size() > kMaxParameters) {
    list.Refuse(fmt::format("must have from 1 to {} entries", kMaxParameters));
  }
  for (const JsonField& each : members) {
    if (each.key().size() > kMaxNameBytes) each.Refuse("has too long a name");
    v1::Parameter& parameter = *parameters.Add();
    parameter.set_name(each.key());
    parameter.set_dtype(DtypeOf(each));
    parameter.set_scalar(!each["shape"]);
    if (!each.json().contains("shape"))
      each["shape"].Refuse("is missing; a Python number has null there");
  }
}

// What a workload could never mend is the definition's mistake.
void CheckAxes(const JsonField& definition) {
  const JsonField declared = definition["axes"];
  Axes ones;
  for (const JsonField& axis : declared.Members()) {
    const std::string type = axis["type"].Choice({"const", "var", "expr"});
    ones[axis.key()] = type == "const" ? axis["value"].Count() : 1;
    if (type == "expr") axis["expression"].String();
  }
  for (const char* side : {"inputs", "outputs"}) {
    for (const JsonField& parameter : definition[side].Members()) {
      for (const JsonField& size : parameter["shape"].Items()) {
        const bool word =
            !size.json().is_string() || size.String().find_first_of("+-*/%") == std::string::npos;
        if (word) SizeOf(size, ones);
      }
    }
  }
}

v1::TaskModel ModelOfDefinition(const JsonField& definition, v1::TaskFormat format) {
  v1::TaskModel model;
  model.set_reference("run");
  model.add_entry_points("run");
  model.set_module_name("reference");
  model.set_check_function("check_implementation");
  model.set_cases_are_keywords(true);
  model.set_zeroes_destinations(format == v1::TASK_FORMAT_SOL_EXECBENCH);
  model.set_probed_cases(kProbedWorkloads);
  model.set_claims_device_time(true);
  Declare(definition["inputs"], *model.mutable_inputs());
  Declare(definition["outputs"], *model.mutable_outputs());
  CheckAxes(definition);
  definition["reference"].String();
  definition["op_type"].StringOr("");
  return model;
}

void PlaceTensor(const v1::Task& task, const JsonField& source, const std::string& dtype,
                 const std::vector<int64_t>& shape, OrderedJson& input) {
  const std::string path = source["path"].String();
  const Files& files = task.tensor_files();
  const auto file = std::find_if(files.begin(), files.end(),
                                 [&](const v1::File& each) { return each.path() == path; });
  if (file == files.end())
    source["path"].Refuse("names " + rules::Quoted(path) + ", which the task does not have");
  const absl::StatusOr<uint64_t> offset =
      FindTensor(file->content(), source["tensor_key"].String(), dtype, shape);
  if (!offset.ok())
    source.Refuse(
        fmt::format("cannot be read from {}: {}", rules::Quoted(path), MessageOf(offset.status())));
  input["path"] = PathOfTensorFile(file - files.begin());
  input["offset"] = *offset;
}

OrderedJson Resolve(const v1::Task& task, const JsonField& definition, const JsonField& workload) {
  const Axes axes = ResolveAxes(definition["axes"], workload["axes"]);
  for (const JsonField& source : workload["inputs"].Members()) {
    if (!definition["inputs"][source.key()]) source.Refuse("is not an input of the definition");
  }
  const std::string generator = definition["custom_inputs_entrypoint"].StringOr("");
  OrderedJson inputs = OrderedJson::array();
  for (const JsonField& declared : definition["inputs"].Members()) {
    const JsonField source = workload["inputs"][declared.key()];
    const std::string dtype = DtypeOf(declared);
    std::vector<int64_t> shape;
    for (const JsonField& size : declared["shape"].Items()) shape.push_back(SizeOf(size, axes));
    const std::string type =
        source ? source["type"].Choice({"random", "scalar", "safetensors", "custom"}) : "random";
    OrderedJson input = {{"source", type},
                         {"shape", declared["shape"] ? OrderedJson(shape) : OrderedJson()}};
    if (type == "scalar") {
      const OrderedJson& value = source["value"].json();
      if (!value.is_number() && !value.is_boolean())
        source["value"].Refuse("must be a number, true or false");
      input["value"] = value;
    } else if (type == "safetensors") {
      PlaceTensor(task, source, dtype, shape, input);
    } else if (type == "custom") {
      if (generator.empty())
        source["type"].Refuse("is custom, and the definition has no `custom_inputs_entrypoint`");
    } else if (declared.key() == "probs" && definition["op_type"].StringOr("") == "sampling") {
      input["source"] = "softmax";
    } else {
      const bool wide_float =
          dtype.ends_with("float16") || dtype == "float32" || dtype == "float64";
      const bool by_name =
          task.format() == v1::TASK_FORMAT_SOL_EXECBENCH && wide_float && declared["shape"];
      input["source"] =
          by_name ? DistributionByName(declared.key(), declared["description"].StringOr(""), shape)
                  : "normal";
    }
    inputs.push_back(std::move(input));
  }
  return {{"axes", axes}, {"generator", generator}, {"inputs", inputs}};
}

}  // namespace

absl::StatusOr<v1::Task> AdaptDefinition(v1::Task task) {
  const v1::File* entry = FindFile(task.files(), task.entry_file());
  if (entry == nullptr) return absl::InvalidArgumentError("it has no definition");
  ASSIGN_OR_RETURN(*task.mutable_model(),
                   ReadJson(entry->path(), entry->content(), [&](const JsonField& root) {
                     return ModelOfDefinition(root, task.format());
                   }));
  ASSIGN_OR_RETURN(const OrderedJson json, ParseInOrder(entry->content()));
  const JsonField definition(json);
  for (v1::TaskCase& size : *task.mutable_cases()) {
    const std::string& text = size.arguments_json();
    ASSIGN_OR_RETURN(
        const OrderedJson resolved,
        ReadJson("workload " + rules::Quoted(size.name()), text.empty() ? "{}" : text,
                 [&](const JsonField& workload) { return Resolve(task, definition, workload); }));
    size.set_arguments_json(resolved.dump());
  }
  for (int index = 0; index < task.tensor_files_size(); ++index) {
    task.mutable_tensor_files(index)->set_path(PathOfTensorFile(index));
  }
  if (FindFile(task.files(), kReferenceFile) != nullptr) {
    return absl::InvalidArgumentError(
        "its reference is in the definition, so it cannot have a reference.py too");
  }
  v1::File& reference = *task.add_files();
  reference.set_path(kReferenceFile);
  reference.set_content(definition["reference"].String());
  task.set_entry_file(kReferenceFile);
  return task;
}

}  // namespace scrutineer::intake
