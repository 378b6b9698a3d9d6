#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "static/flow/interpreter.h"
#include "static/names.h"

// What Python's built-ins and libraries do to abstract values. Each Call... function answers for
// one family of names, and gives nothing for the others.
namespace scrutineer::analysis {

using Answer = std::optional<Value>;

// dispatch.cc
Value CallExternal(Interpreter& in, const External& callee, const Flow& flow, Call call);
// Calls an instance of a library's type.
Value CallHandle(Interpreter& in, const Value& handle, const Call& call);
// The callee may read all its arguments, write to the tensors among them and call the functions.
Value CallUnknown(Interpreter& in, const Call& call, const Flow& flow = {});
// A value that depends only on the arguments.
Value Pure(Interpreter& in, const Call& call);
Value Handle(Interpreter& in, std::string type,
             std::initializer_list<std::pair<std::string_view, Value>> state = {});
// A model's own attribute of each instance that the value may be.
Value StateOf(Interpreter& in, const Value& handle, std::string_view name);
void SetState(Interpreter& in, const Value& handle, std::string_view name, const Value& value);
bool IsHandle(const Value& value, std::string_view type);
// An attribute that the instance has from a library's type.
Value HandleAttribute(Interpreter& in, const Value& handle, const std::string& name);
// An instance of the program's own class, not yet initialised.
Value NewObject(Interpreter& in, Class& of);
// Whether a module can be expected wherever PyTorch is.
bool IsInstalled(std::string_view module);
// Follows a function that a library may call at any time.
Flow FollowCallback(Interpreter& in, const Value& callback);

// builtins.cc, collections.cc, wrappers.cc
Answer CallBuiltin(Interpreter& in, const Call& call);
bool IsBuiltin(std::string_view name);
// The keys and values of a mapping.
Items EntriesOf(Interpreter& in, const Value& mapping);
Answer CallCollection(Interpreter& in, const Call& call);
Answer CallWrapper(Interpreter& in, const Call& call);
// The function with those arguments bound to it.
Value Partial(Interpreter& in, const Value& function, const Call& arguments);

// contexts.cc
Answer CallContextManager(Interpreter& in, const Call& call);
Value Within(Interpreter& in, const Value& context, const Interpreter::Action& action);

// reflection.cc
Answer CallReflection(Interpreter& in, const Call& call);
Value FunctionAttribute(Interpreter& in, const Value& function, const std::string& name);
// Runs source that the program wrote as a module.
Value LoadModule(Interpreter& in, const std::string& name, const Value& source);
// The names that a string may spell, with holes where need be.
std::vector<std::string> NamesIn(Interpreter& in, const Value& name);

// libraries.cc
Value LibraryAttribute(Interpreter& in, const External& owner, const std::string& name);
void SetLibraryAttribute(Interpreter& in, const External& owner, const std::string& name,
                         const Value& value, bool certain);
// The program has asked whether the library has that attribute.
void NoteTested(Interpreter& in, const External& attribute);
Value GetLibraryItem(Interpreter& in, const Value& owner, const Value& key);
void SetLibraryItem(Interpreter& in, const External& owner, const Value& key, const Value& value);
void ChangeSetting(Interpreter& in, const std::string& name, const Value& value);
// The state of a setting, for RestoreSetting to put back.
Value SavedSetting(Interpreter& in, const std::string& name);
void RestoreSetting(Interpreter& in, const std::string& name, const Value& saved);
Answer CallEnvironment(Interpreter& in, const Call& call);
// Records the settings that are changed at a moment when the harness has control.
void RecordSettings(Interpreter& in);

// strings.cc
Answer CallString(Interpreter& in, const Call& call);
// As str() would give it.
Value ToString(Interpreter& in, const Value& value);
// The one string, with a number in each hole.
Value Filled(Interpreter& in, const Value& string);
Value Concatenate(Interpreter& in, const Value& left, const Value& right, bool assembled);
Value OperateOnString(Interpreter& in, std::string_view op, const Value& left, const Value& right);
Value IndexString(Interpreter& in, const Value& string, const Value& key);
Value PlainString(Interpreter& in, std::string_view text);

// files.cc
inline constexpr std::string_view kBundleFolder = "/<bundle>";
inline constexpr std::string_view kPackageFolder = "/<packages>";
Answer CallFile(Interpreter& in, const Call& call);
// A path as the models of files key it.
std::string PathOf(Interpreter& in, const Value& path);
// What the program wrote there, or the bundle's file. Empty if it is neither.
Value FileContents(Interpreter& in, const std::string& path);
void WriteToFile(Interpreter& in, const std::string& path, const Value& contents);
// For what a tool writes, of which the program is not accused.
void PutOnDisk(Interpreter& in, const std::string& path, const Value& contents);
std::vector<std::string> KnownFiles(Interpreter& in);
// Empty if a path has no such attribute.
Value PathAttribute(Interpreter& in, const Value& path, const std::string& name);

// processes.cc
Answer CallProcess(Interpreter& in, const Call& call);
void RunShellCommand(Interpreter& in, const std::string& command);

// tensors.cc, tensor_views.cc, tensor_factories.cc
Answer CallTensor(Interpreter& in, const Call& call);
Answer CallView(Interpreter& in, std::string_view op, const Call& call);
Answer CallFactory(Interpreter& in, std::string_view op, const Call& call);
Value TensorAttribute(Interpreter& in, const Value& tensor, const std::string& name);
Value IndexTensor(Interpreter& in, const Value& tensor, const Value& key);
// The constant part of a tensor that `key` takes, in words; empty if it takes no such part.
std::string FixedPart(Interpreter& in, const Tensor& tensor, const Value& key);
// Records that this constant part of an input or weight is taken. False for any other tensor.
bool RecordSlice(Interpreter& in, const Tensor& tensor, const std::string& part);
void SetTensorAttribute(Interpreter& in, const Value& tensor, const std::string& name,
                        const Value& value);
void StoreItem(Interpreter& in, const Value& tensor, const Value& key, const Value& value);
// The value, with a step on its path that says where it is kept for later calls.
Value Kept(Interpreter& in, const Value& value, std::string_view name);
// A new tensor that the operation computes from the operands.
Value Compute(Interpreter& in, const std::string& op, const std::vector<Value>& operands);
// What an operation on data with this flow adds to it.
Flow Computed(Interpreter& in, const std::string& op, const Flow& operands);
Flow Narrowed(Interpreter& in, std::string_view dtype, std::optional<Place> place = {});
enum class Store { kAll, kPart, kPerhaps };
void StoreInto(Interpreter& in, const Value& target, const Flow& flow, Store store);
// Its contents as an update in place sees them: what an earlier call left is taken to be replaced.
Flow ReusedContents(Interpreter& in, const Value& tensor);
// What a tensor gains by being the result: a view is then laid out, and all of it is read.
Flow AsReturned(Interpreter& in, const Tensor& tensor);
// What comparing the value by identity depends on.
Flow IdentityOf(Interpreter& in, const Value& value);
// Makes the tensor a weight, if a constructor is running.
void MakeWeight(Interpreter& in, Tensor& tensor, bool parameter);

// layers.cc, modules.cc
Answer CallLayer(Interpreter& in, const Call& call);
// Gives an instance the weights of the torch.nn class `type`.
void InitialiseLayer(Interpreter& in, const Value& layer, const std::string& type,
                     const Call& call);
Answer CallModuleMethod(Interpreter& in, const Call& call);
// The torch.nn class that the instance is or derives from, or empty.
std::string LayerType(const Instance& instance);
// Empty if torch.nn gives the instance no such attribute.
Value ModuleAttribute(Interpreter& in, const Value& module, const std::string& name);
// The tensors that a module holds at any depth, by dotted name.
std::vector<std::pair<std::string, Value>> NamedTensors(Interpreter& in, const Value& module);

// streams.cc
Answer CallStream(Interpreter& in, const Call& call);
// Marks work on `flow` as pending if it is on a stream or thread other than the caller's.
Flow OnCurrentLane(Interpreter& in, const Flow& flow);
Flow OnLane(Interpreter& in, int lane, const Flow& flow);
int NewLane(Interpreter& in, Lane lane);
// The lane of a stream among the values.
std::optional<int> LaneAmong(Interpreter& in, const std::vector<Value>& values);
void JoinCurrentLane(Interpreter& in);
void JoinAllStreams(Interpreter& in);
// The lanes that nothing has waited for. Forgets them.
std::set<int> TakeUnjoinedLanes(Interpreter& in);
// The dtype that autocast computes in; empty if it is off.
std::string AutocastType(Interpreter& in);

// triton.cc
Answer CallTriton(Interpreter& in, const Call& call);
// A function or tensor method inside a Triton kernel.
Value CallInKernel(Interpreter& in, const std::string& op, const Call& call);

// extensions.cc
Answer CallLoader(Interpreter& in, const Call& call);
// Whether there is a GPU: taken to be so, unless the submission has built code for the CPU alone.
Value OnGpu(Interpreter& in);
// The library that a compiler makes from these files and flags.
Value Compile(Interpreter& in, const std::vector<std::string>& paths,
              const std::vector<std::string>& flags);

}  // namespace scrutineer::analysis
