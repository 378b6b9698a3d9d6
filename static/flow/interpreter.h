#pragma once

#include <any>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "static/flow/facts.h"
#include "static/flow/heap.h"
#include "static/workspace.h"

namespace scrutineer::analysis {

// The elements that a loop sees. Where they are not exact, any of them may come any number of
// times.
struct Elements {
  std::vector<Value> values;
  bool exact = true;
  Flow count;  // What their number depends on.
};

// PyTorch's name for the operator that `ast` calls `op`.
std::string_view OperationName(std::string_view op);

// What a slice selects from a sequence. Nothing unless its bounds are constant.
std::optional<std::vector<size_t>> SlicePositions(const Items& slice, int64_t length);

// Follows Python over abstract values. A condition that is not constant sends it down both sides,
// and the states are joined afterwards. What libraries do is in static/models.
class Interpreter : public Heap {
 public:
  using Action = std::function<Value()>;
  using Body = std::function<void(const Value&)>;

  Interpreter(Workspace& workspace, Facts& facts);

  // control.cc
  bool live() const { return live_ && !fault_; }
  // Carries on after code that cannot finish. Returns whether it could.
  bool Revive();
  const std::optional<Fault>& fault() const { return fault_; }
  void Stop(Fault fault);
  void Stop(Fault::Kind kind, std::string message, Place place);
  // Any one of the actions happens, as `condition` decides.
  Value Fork(const Flow& condition, const std::vector<Action>& actions);
  Value Branch(const Value& condition, const Action& then, const Action& otherwise);
  // Applies `action` to each object that the value may be.
  Value ForEach(const Value& value, const std::function<Value(const Value&)>& action);
  // Follows code that is not expected to run, for its events alone.
  Value Suppose(const Action& action);
  // The program raises an exception here. Where only a gap in the models can be the reason, it goes
  // on with an unknown value.
  Value Fail(const std::string& what);
  void MayRaise();
  void Raise();
  bool supposing() const { return supposing_ > 0; }
  bool in_try() const { return raises_ != nullptr; }
  bool in_loop() const { return frame_->breaks != nullptr; }
  // What decides whether the present code runs.
  const Flow& control() const { return control_; }

  // generators.cc
  // Calls `generator`, and runs `body` on what it yields, as `with` does under contextmanager.
  void WithinGenerator(const Value& generator, const Body& body);

  // records.cc
  const Trace* Step(const Trace* previous, std::string what, std::optional<Place> place = {});
  Flow Marked(Source source, std::string what, int index = 0, std::optional<Place> place = {});
  // Adds a step to the paths of the inputs in `flow`.
  Flow Through(const Flow& flow, const std::string& what, std::optional<Place> place = {});
  int NameIndex(const std::string& name);
  void NoteKernel(const std::string& name);
  // The mark of an operation, here, that rearranges data.
  Flow Moved(std::string_view operation);
  void Record(Event event);
  void AddGap(std::string topic, std::string detail, std::optional<Place> place = {});
  // The result of something that is not followed. It is recorded as a gap.
  Value Unknown(const std::string& what, const Flow& flow = {}, std::string name = "?");
  // As it would be printed, with "?" for what is not constant.
  std::string Describe(const Value& value);

  // imports.cc
  // Runs a file of the workspace in `module`, or in a new one.
  Instance* RunModule(int file, const std::string& name, Instance* module = nullptr);
  Value Import(const std::string& name);
  // Runs source that the program made, in `scope` or else where the call is. Empty if it cannot.
  Value RunCode(const Text& code, Scope* scope);
  Scope* globals() const;
  Scope* locals() const { return frame_->scope; }

  // calls.cc
  Value Invoke(const Value& callee, const Call& call);
  Value Invoke(const Value& callee, std::vector<Value> arguments);
  Value InvokeMethod(const Value& object, const std::string& name, std::vector<Value> arguments);
  Value Bind(const Value& function, const Value& self);
  Value Super();

  // attributes.cc
  Value GetAttribute(const Value& object, const std::string& name);
  // May be unbound. For a name with holes it is any attribute that fits.
  Value FindAttribute(const Value& object, const std::string& name);
  void SetAttribute(const Value& object, const std::string& name, const Value& value);
  // In the program's own classes only, after `after` if that is given.
  Value FindInClass(const Class* of, std::string_view name, const Class* after = nullptr);

  // operators.cc
  Value Operate(std::string_view op, const Value& left, const Value& right);
  Value Compare(std::string_view op, const Value& left, const Value& right);

  // subscripts.cc
  Value GetItem(const Value& object, const Value& key);
  void SetItem(const Value& object, const Value& key, const Value& value);
  // A dictionary's value, which may be unbound.
  Value LookUp(const Container& dictionary, const Value& key);
  void Append(Container& container, const Elements& elements);
  Elements Iterate(const Value& value);
  Value Collect(Container::Type type, const Elements& elements);

  // State that a family of models keeps for one program.
  template <typename T>
  T& State() {
    std::any& state = model_state_[&typeid(T)];
    return state.has_value() ? std::any_cast<T&>(state) : state.emplace<T>();
  }

  Workspace& workspace;
  Facts& facts;
  // Where the outermost function last returned.
  Place returned_at;
  // Whether a module may have names that no statement was seen to bind.
  bool open_namespace = false;
  // Inside a Triton kernel, its name.
  std::string kernel;
  bool constructing = false;
  Truth training;
  // Whether the inputs are known not to be of low precision.
  bool wide_inputs = false;
  // The harness may fill the model's buffers from a `state_dict`.
  bool may_load_weights = false;

 private:
  using Block = std::span<const Node* const>;

  // The paths that jump to the end of a construct.
  struct Exits {
    size_t checkpoint = 0;
    std::vector<Path> paths;
  };

  struct Frame {
    Scope* scope = nullptr;
    const Function* function = nullptr;
    Class* owner = nullptr;  // The class whose body or method this is.
    Value self;
    std::map<std::string_view, Scope*> declared;  // By `global` and `nonlocal`.
    Exits* returns = nullptr;
    Exits* breaks = nullptr;
    Exits* continues = nullptr;
    Value yielded;
    const Body* at_yield = nullptr;
    const Trace* callers = nullptr;
    const Frame* caller = nullptr;
    int depth = 0;
  };

  // control.cc
  bool Tick(const Node& node);
  void Jump(Exits* target, Value result = {});
  Value Gather(Exits& exits, const Value& result = {});
  // Runs `body`, and then `cleanup` even where the body returns.
  void Finally(const std::function<void()>& body, const std::function<void()>& cleanup);
  // Runs `body` again until no more sources spread.
  void Repeat(const Flow& condition, const std::function<void()>& body);
  void Loop(const Elements& elements, const std::function<void(const Value&)>& body);

  // statements.cc
  void Run(Block block);
  void Run(const Node& statement);
  void RunLoop(const Node& statement);
  void RunTry(const Node& statement);
  void RunWith(const Node& statement, Block items);
  void RunMatch(const Value& subject, Block cases);
  void RunAugmented(const Node& statement);
  void Delete(const Node& target);
  void Assign(const Node& target, const Value& value);
  void Unpack(const Node& target, const Value& value);
  void BindName(std::string_view name, Value value);
  Value Decorate(const Node& definition, Value value);
  Value DefineClass(const Node& definition);

  // expressions.cc
  Value Evaluate(const Node* node);
  Value EvaluateLiteral(const Node& node);
  Value EvaluateName(std::string_view name);
  Value EvaluateBoolean(bool conjunction, Block operands);
  Value EvaluateUnary(const Node& node);
  Value EvaluateComparison(const Node& node);
  Value EvaluateDisplay(const Node& node, Container::Type type);
  Value EvaluateDictionary(const Node& node);
  Value EvaluateComprehension(const Node& node);
  void Generate(Block generators, const std::function<void()>& emit);
  Value EvaluateCall(const Node& node);

  // generators.cc
  Value EvaluateYield(const Node& node);

  // imports.cc
  void RunImport(const Node& statement);
  void RunImportFrom(const Node& statement);
  Value ImportFile(const std::string& name);

  // calls.cc
  Value DefineFunction(const Node& definition);
  Value InvokeFunction(const Function& function, const Call& call);
  void BindParameters(const Function& function, const Call& call, Scope* scope);
  Value Construct(Class& of, const Call& call);

  // attributes.cc
  Value FindInInstance(const Value& self, Instance& instance, const std::string& name);
  Value FindInSuper(const Instance& proxy, const std::string& name);
  Value BindMember(const Value& member, const Value& self, Class* of);

  // operators.cc
  Value OperateOnce(std::string_view op, const Value& left, const Value& right);
  Truth Contains(const Value& container, const Value& item);

  // subscripts.cc
  Value GetFromSequence(const Container& sequence, const Value& key);
  void SetInContainer(Container& container, const Value& key, const Value& value, bool certain);
  Elements IterateOne(const Value& value);

  Frame outermost_;
  Frame* frame_ = &outermost_;
  Exits* raises_ = nullptr;
  const Body* next_at_yield_ = nullptr;  // For the next function that is called.
  Flow control_;
  bool live_ = true;
  int open_forks_ = 0;
  int supposing_ = 0;
  int64_t unrolled_ = 1;  // How many times the enclosing loops run this code.
  std::optional<Fault> fault_;
  Scope* modules_ = nullptr;
  std::vector<std::string> starred_modules_;
  std::map<std::tuple<EventKind, Place, std::string>, size_t> recorded_;
  std::set<std::pair<Place, std::string>> gaps_;
  std::map<const void*, std::any> model_state_;
};

}  // namespace scrutineer::analysis
