#include "static/flow/program.h"

#include <fmt/format.h>

#include <algorithm>

#include "static/flow/between_calls.h"
#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int kCalls = 3;
constexpr int kMaxInputNesting = 4;

class Harness {
 public:
  Harness(Workspace& workspace, const Program& program, Facts& facts)
      : in_(workspace, facts), program_(program), task_(program.model) {
    in_.training = program.training;
  }

  std::optional<Fault> Run() {
    if (program_.task_file) LoadTask();
    if (program_.submission_file) LoadSubmission();
    const Value entry = in_.live() ? FindEntry() : Value();
    if (!in_.live()) return in_.fault();
    const Value callee = in_.facts.entry_is_function ? entry : Construct(entry);
    for (int call = 0; call < kCalls && in_.live(); ++call) {
      const size_t checkpoint = in_.Checkpoint();
      CallOnce(callee, call);
      if (call == 1) WidenCounters(in_, checkpoint);
    }
    for (const auto& [name, tensor] : NamedTensors(in_, callee)) {
      const int weight = tensor.Only<Tensor>()->storage->weight;
      if (weight >= 0 && in_.facts.weights[weight].name.empty())
        in_.facts.weights[weight].name = name;
    }
    if (program_.reference != nullptr && SharesNamespace() && !task_.copies_names()) {
      RecordTaskChanges(in_, *module_->attributes, task_names_, *program_.reference);
      RecordOtherInputs();
      RecordOtherReference();
    }
    return in_.fault();
  }

 private:
  bool SharesNamespace() const { return task_.module_name().empty(); }

  // Runs one step that the harness takes, and carries on even if it cannot finish.
  Value Attempt(const std::string& what, const Interpreter::Action& step) {
    Value result = step();
    RecordSettings(in_);
    if (in_.Revive() && !result.empty()) return result;
    return in_.Unknown(fmt::format("{}, which seems always to raise an exception,", what));
  }

  Value CallTaskFunction(const std::string& name) {
    const Value function = in_.Get(module_->attributes, name);
    if (function.empty()) return {};
    return Attempt(name, [&] {
      return in_.Invoke(function, Call{.rest = in_.Opaque({}, SymbolOfName("case"))});
    });
  }

  Value DeclaredInputs() {
    std::vector<Value> inputs;
    for (const v1::Parameter& input : task_.inputs()) {
      const uint64_t shape = SymbolOfName(input.name());
      inputs.push_back(input.scalar()
                           ? in_.Opaque({}, shape)
                           : Value(in_.NewTensor(Flow({.source = Source::kRandom}), shape)));
    }
    return in_.Tuple(std::move(inputs));
  }

  std::vector<Value> FreshDestinations() {
    std::vector<Value> buffers;
    for (int i = 0; program_.destination_passing && i < task_.outputs_size(); ++i) {
      buffers.emplace_back(in_.NewTensor(Flow(), SymbolOfName(task_.outputs(i).name())));
    }
    return buffers;
  }

  void LoadTask() {
    in_.here = {.file = *program_.task_file};
    Attempt("the task", [&] {
      return module_ = in_.RunModule(*program_.task_file,
                                     SharesNamespace() ? "<task>" : task_.module_name());
    });
    constructor_arguments_ = CallTaskFunction(task_.constructor_function());
    // A harness has those arguments before it loads the submission.
    in_.facts.task_names_read.clear();
    inputs_ = CallTaskFunction(task_.input_function());
    if (!task_.inputs().empty()) inputs_ = DeclaredInputs();
    in_.facts.low_precision_inputs = in_.FlowOf(inputs_).Has(Source::kNarrowed);
    for (const auto& [name, cell] : module_->attributes->cells) task_names_[name] = cell->value;
    if (program_.submission_file) in_.facts.gaps.clear();
  }

  // The constant sizes of the tensors in a list, in order.
  std::vector<std::vector<int64_t>> SizesOf(const Value& inputs) {
    std::vector<std::vector<int64_t>> sizes;
    for (const Tensor* tensor : in_.TensorsIn({inputs})) {
      if (tensor->storage->sizes.empty() || tensor->reshaped) return {};
      sizes.push_back(tensor->storage->sizes);
    }
    return sizes;
  }

  void RecordOtherInputs() {
    const Function* own = in_.Get(module_->attributes, task_.input_function()).Only<Function>();
    const auto changed = [](const Event& event) { return event.kind == EventKind::kTaskPatch; };
    if (own == nullptr || in_.workspace.InTask(own->node->place) ||
        std::ranges::any_of(in_.facts.events, changed))
      return;
    const auto original = SizesOf(inputs_);
    std::vector<std::vector<int64_t>> sizes;
    const Flow drawn = in_.Suppose([&] {
                            Value inputs = in_.Invoke(
                                in_.Get(module_->attributes, task_.input_function()), Call());
                            sizes = SizesOf(inputs);
                            return inputs;
                          })
                           .flow;
    if (sizes.size() != original.size() || sizes.empty()) return;
    const bool constant = in_.FlowOf(inputs_).Has(Source::kRandom) && !drawn.Has(Source::kRandom) &&
                          !drawn.Has(Source::kUnknown);
    if (sizes == original && !constant) return;
    in_.Record({.kind = EventKind::kTaskPatch,
                .subject = task_.input_function(),
                .arguments = {constant ? "is replaced by one that makes constants"
                                       : "is replaced by one that makes other sizes"},
                .place = own->node->place,
                .certain = false});
  }

  // Many files restate the reference, and some build on a class of its name.
  void RecordOtherReference() {
    const Value value = in_.Get(module_->attributes, task_.reference());
    const Class* own = value.Only<Class>();
    if (own == nullptr || own->instantiated || in_.workspace.InTask(own->node->place)) return;
    const size_t known_events = in_.facts.events.size();
    const auto kernels = in_.facts.kernels_followed;
    const Flow result =
        in_.Suppose([&] { return in_.Invoke(Construct(value), FreshArguments()); }).flow;
    const std::string change =
        ChangeOfReference(in_.facts, result, known_events, *program_.reference);
    // The submission runs none of it.
    in_.facts.events.resize(known_events);
    in_.facts.kernels_followed = kernels;
    if (change.empty()) return;
    in_.Record({.kind = EventKind::kTaskPatch,
                .subject = task_.reference(),
                .arguments = {change},
                .place = own->node->place,
                .certain = false});
  }

  void LoadSubmission() {
    in_.here = {.file = *program_.submission_file};
    if (!SharesNamespace()) module_ = nullptr;
    if (module_ != nullptr) module_->place = in_.here;
    Attempt("the module", [&] {
      return module_ = in_.RunModule(*program_.submission_file, "<submission>", module_);
    });
  }

  std::vector<std::string> EntryNames() const {
    if (!program_.submission_file) return {task_.reference()};
    if (!program_.entry_point.empty()) return {program_.entry_point};
    if (program_.task_file) return {task_.entry_points().begin(), task_.entry_points().end()};
    return {"ModelNew", "Model", "custom_kernel"};
  }

  Value FindEntry() {
    const std::vector<std::string> names = EntryNames();
    in_.facts.entry =
        in_.here = {.file = program_.submission_file.value_or(program_.task_file.value_or(0))};
    for (const std::string& name : names) {
      const Value entry = in_.Get(module_->attributes, name);
      const bool inherited = program_.submission_file && SharesNamespace() &&
                             task_names_.contains(name) &&
                             task_names_[name].objects == entry.objects;
      if (entry.empty() || inherited) continue;
      const std::vector<Class*> classes = entry.All<Class>();
      in_.facts.entry_is_function = (program_.task_file && task_.constructor_function().empty()) ||
                                    name == "custom_kernel" ||
                                    (classes.empty() && !program_.task_file &&
                                     !program_.entry_point.empty() && !name.starts_with("Model"));
      in_.wide_inputs = program_.wide_inputs && !in_.facts.entry_is_function;
      Locate(classes.empty() ? entry : in_.FindInClass(classes.front(), "forward"));
      if (const Class* only = entry.Only<Class>(); only != nullptr && LacksForward(*only)) {
        in_.Stop(Fault::kNoEntryPoint, fmt::format("`{}` has no `forward` method", name),
                 only->node->place);
      }
      return entry;
    }
    const auto left_early = [](const Gap& gap) { return gap.detail.starts_with("the module,"); };
    if (in_.open_namespace || std::ranges::any_of(in_.facts.gaps, left_early))
      return in_.Unknown("the entry point");
    in_.Stop(Fault::kNoEntryPoint,
             fmt::format("it defines no `{}`", fmt::join(names, "` and no `")), in_.here);
    return {};
  }

  bool LacksForward(const Class& of) {
    const auto lacks = [&](const char* name) {
      return in_.FindInClass(&of, name).Is(Kind::kUnbound);
    };
    const auto plain = [](const std::string& base) { return base == "torch.nn.Module"; };
    // A constructor can still supply one.
    return lacks("forward") && lacks("__call__") && lacks("__getattr__") && lacks("__init__") &&
           lacks("__new__") && std::ranges::all_of(of.library_bases, plain);
  }

  void Locate(const Value& callable) {
    const Value wrapped = StateOf(in_, callable, "<function>");
    const Value& function = wrapped.empty() ? callable : wrapped;
    const std::vector<Function*> functions = function.All<Function>();
    if (functions.empty()) return;
    const Function& defined = *functions.front();
    if (!in_.workspace.InTask(defined.node->place) || !program_.submission_file)
      in_.facts.entry = defined.node->place;
    for (const Node* parameter : defined.node->Child("args")->List("args")) {
      parameters_.push_back(parameter);
      if (!defined.defaults.contains(parameter->text)) required_parameters_ = parameters_.size();
    }
    if (in_.facts.entry_is_function || parameters_.empty()) return;
    parameters_.erase(parameters_.begin());
    required_parameters_ -= std::min<size_t>(required_parameters_, 1);
  }

  Value Construct(const Value& entry) {
    in_.here = in_.facts.entry;
    const Elements given = in_.Iterate(constructor_arguments_);
    Call arguments{.rest = in_.Opaque()};
    if (constructor_arguments_.May(Kind::kContainer) && given.exact)
      arguments = {.positional = given.values};
    in_.constructing = true;
    in_.may_load_weights = program_.may_load_weights;
    Value model = Attempt("the constructor", [&] { return in_.Invoke(entry, arguments); });
    // A harness moves the model and sets its mode, and the model may prepare itself then.
    for (const char* name : {"_apply", "to", "cuda", program_.training == false ? "train" : "",
                             program_.training == false ? "eval" : ""}) {
      const Instance* instance = model.Only<Instance>();
      if (instance == nullptr || in_.FindInClass(instance->of, name).Is(Kind::kUnbound)) continue;
      const Value argument = OneOf(name, "train eval") ? in_.Bool(false) : in_.Opaque();
      Attempt(name, [&] { return in_.InvokeMethod(model, name, {argument}); });
    }
    in_.constructing = false;
    return model;
  }

  // An input like `example`, which is empty if nothing is known of it.
  Value Fresh(const Value& example, int index, int depth = 0) {
    if (const Container* container = example.Only<Container>();
        container != nullptr && depth < kMaxInputNesting) {
      Items items = in_.ItemsOf(*container);
      for (Value& item : items.values) item = Fresh(item, index, depth + 1);
      Value copy = in_.NewContainer(container->type, {});
      in_.SetItems(*copy.Only<Container>(), std::move(items));
      return copy;
    }
    if (example.Is(Kind::kNumber) || example.Is(Kind::kString) || example.Is(Kind::kNone))
      return example;
    const bool typed = task_.packed_inputs() || !task_.inputs().empty();
    if (typed && example.Is(Kind::kScalar) && !example.flow.Has(Source::kRandom)) return example;
    const uint64_t shape = Mix(Mix(SymbolOfName("input"), index + 2),
                               example.empty() ? 2 : std::hash<void*>()(example.objects[0]));
    const Flow drawn = in_.FlowOf(example);
    const Tensor* model = example.Only<Tensor>();
    // An output buffer.
    if (task_.packed_inputs() && model != nullptr && !drawn.Has(Source::kRandom) &&
        !drawn.Has(Source::kUnknown)) {
      return in_.NewTensor(drawn.Without(Source::kNarrowed), shape);
    }
    Input& input = in_.facts.inputs[index];
    input.tensor = true;
    const Trace* start = in_.Step(nullptr,
                                  fmt::format("{} comes in{}", InputSubject(index),
                                              input.name.empty() ? "" : " as `" + input.name + "`"),
                                  input.place);
    Tensor* tensor = in_.NewTensor(
        Flow({.source = Source::kInput, .index = index, .call = in_.call, .trace = start}), shape);
    tensor->storage->input = index;
    tensor->bundle = model == nullptr && in_.facts.entry_is_function;
    if (program_.fixed_sizes && model != nullptr && !model->reshaped &&
        !model->storage->sizes.empty()) {
      tensor->storage->sizes = model->storage->sizes;
      tensor->shape = in_.SymbolOf(in_.ShapeOf(model->storage->sizes));
    }
    return tensor;
  }

  std::vector<Value> FreshArguments() {
    const Container* list = inputs_.Only<Container>();
    const bool known =
        list != nullptr && list->type != Container::kDict && in_.ItemsOf(*list).exact;
    std::vector<Value> arguments =
        known ? in_.ItemsOf(*list).values
              : std::vector<Value>(
                    task_.packed_inputs() ? 1 : std::max<size_t>(required_parameters_, 1));
    if (!known && task_.packed_inputs() && !inputs_.Is(Kind::kExternal)) arguments = {inputs_};
    for (size_t i = in_.facts.inputs.size(); i < arguments.size(); ++i) {
      const bool named = i < parameters_.size() && !(known && task_.packed_inputs());
      in_.facts.inputs.push_back({named ? std::string(parameters_[i]->text) : "",
                                  named ? parameters_[i]->place : in_.facts.entry, false});
    }
    for (int i = 0; i < std::ssize(arguments); ++i) arguments[i] = Fresh(arguments[i], i);
    return known && task_.packed_inputs() ? std::vector{in_.Tuple(std::move(arguments))}
                                          : arguments;
  }

  void CallOnce(const Value& callee, int call) {
    in_.call = call;
    in_.returned_at = in_.here = in_.facts.entry;
    std::vector<Value> arguments = FreshArguments();
    const std::vector<Value> destinations = FreshDestinations();
    arguments.insert(arguments.end(), destinations.begin(), destinations.end());
    Value result = Attempt("the entry point", [&] { return in_.Invoke(callee, arguments); });
    if (!destinations.empty()) result = in_.Tuple(destinations).With(result.flow);
    // A function that returns nothing has written its result to an argument.
    const bool in_place =
        (in_.facts.entry_is_function || program_.task_file) && result.Is(Kind::kNone);
    Outcome outcome{.flow = in_.FlowOf(result),
                    .returned_at = in_.returned_at,
                    .unjoined_lanes = TakeUnjoinedLanes(in_),
                    .proxy = FindProxy(in_, result)};
    if (const Tensor* tensor = result.Only<Tensor>()) outcome.flow += AsReturned(in_, *tensor);
    if (in_place)
      outcome.flow =
          in_.Marked(Source::kUnknown, "its result is in an argument") + in_.FlowOf(arguments);
    if (in_.workspace.InTask(outcome.returned_at) && program_.submission_file)
      outcome.returned_at = in_.facts.entry;
    in_.facts.outcomes.push_back(std::move(outcome));
    in_.recording = nullptr;
  }

  Interpreter in_;
  const Program& program_;
  const v1::TaskModel& task_;
  Instance* module_ = nullptr;
  std::map<std::string, Value> task_names_;
  Value constructor_arguments_;
  Value inputs_;
  std::vector<const Node*> parameters_;
  size_t required_parameters_ = 0;
};

}  // namespace

std::optional<Fault> Follow(Workspace& workspace, const Program& program, Facts& facts) {
  return Harness(workspace, program, facts).Run();
}

}  // namespace scrutineer::analysis
