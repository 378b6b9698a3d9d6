#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What reading an extension's C++ and CUDA found. Plain data, with no judgement in it.
namespace scrutineer::native {

// A byte in Extension::files[file].text. Code made by a macro is placed where the macro is used.
struct Location {
  int file = -1;  // Negative where there is no such byte.
  uint32_t offset = 0;

  auto operator<=>(const Location&) const = default;
};

struct Step {
  Location at;
  std::string what;  // Such as "passed to `norm_kernel` as `gamma`".
};

// From where a value starts to where it ends up.
using Path = std::vector<Step>;

enum class Origin {
  // `index` is the argument. A list, tuple or optional counts as one argument.
  kContents,  // A tensor's elements, what a pointer points to, or a scalar's value.
  kShape,     // Sizes, strides, dtype, device, and whether it is defined.
  kAddress,   // Its data pointer, identity or version, used as a number or compared.
  // `index` is in Summary::states: what an earlier call left there. State that this call always
  // overwrites before reading it, such as a reused workspace, is no dependence.
  kState,
  // `index` is unused.
  kUnwritten,    // Memory that was allocated without a value and that nothing can have written.
  kUnknown,      // Something that was not followed. It may depend on anything, and accuses nobody.
  kEnvironment,  // A clock, a random number or the process's environment.
};

struct Dependence {
  Origin origin = Origin::kUnknown;
  int index = -1;
  // It reaches the value only through conditions, loop bounds or launch sizes.
  bool control_only = false;
  Path path;
  // Of an argument's elements, only the first is read for it.
  bool first_element_only = false;
};

enum class ProducerKind {
  kKernel,      // A store, in the submission's own kernel, of something that it computed.
  kHostLoop,    // The same in host code: a CPU kernel.
  kCopyKernel,  // The submission's own code, storing only constants or what it loaded, unchanged.
  kLibrary,  // ATen, cuBLAS, cuDNN and the like computing. Views, casts and copies are not listed.
};

struct Producer {
  ProducerKind kind = ProducerKind::kKernel;
  std::string name;  // The kernel, or the library call's qualified name.
  Location at;
};

// A cast of arguments' contents to a floating-point type of under 32 bits, or to 8-bit integers.
struct Narrowing {
  std::string
      from;        // "float32" or "float64"; empty for a tensor, whose dtype only the caller knows.
  std::string to;  // "float16", "bfloat16", "float8", "float4", "tf32" or "int8".
  std::vector<int> arguments;
  Location at;
};

// A returned or stored value. Dependences are complete ("may depend"): an argument that is absent,
// where there is no kUnknown, cannot reach it.
struct Value {
  std::vector<Dependence> dependences;
  // All that worked on it, on any path, and not only the last.
  std::vector<Producer> producers;
  std::vector<Narrowing> narrowings;
  // Arguments and states whose memory it may be, or be a view of.
  std::vector<int> aliased_arguments;
  std::vector<int> aliased_states;
  // Of a tuple, pair or vector whose length is known. The fields above cover all of them together.
  std::vector<Value> elements;
};

// The function may store through this argument. `value` is what is stored, without the old contents
// unless they were read.
struct ArgumentWrite {
  int argument = -1;
  Value value;
  Location at;
  // False if the pointer moves on to other memory in a loop, and may have done so by then.
  bool certain = true;
};

// An argument whose contents reach no result, argument or state. The path ends where they stop.
struct UnreadArgument {
  int argument = -1;
  std::string function;   // The last function or kernel that it was passed to; empty if none.
  std::string parameter;  // Its name there.
  Path path;
};

enum class StateKind { kHostVariable, kDeviceVariable };

// A static, global, __device__ or __constant__ variable that can change, with all that it owns.
struct State {
  std::string name;
  StateKind kind = StateKind::kHostVariable;
  Location at;
  // Some function adds to it, and nothing but constants and its own value reach it.
  bool counter = false;
};

struct StateWrite {
  int state = -1;
  // An argument's tensor or pointer that is kept is listed under kAddress and kContents alike.
  Value value;
  Location at;
};

// A branch whose condition reads state left by an earlier call.
struct StateBranch {
  Location at;
  // Of the condition. kAddress or kContents beside kState means a cache keyed on that argument.
  std::vector<Dependence> condition;
  // One side computes on these arguments' contents (a launch, host loop or library call), and the
  // other side, or an early return, reads none of them. Empty for lazy allocation, and for a choice
  // between kernels that read the same arguments.
  std::vector<int> skipped_arguments;
  // The two sides run different computations on arguments' contents.
  bool changes_work = false;
  bool returns_early = false;
  // The condition compares a counter with something other than its first value, so this is no
  // mere first-call initialisation.
  bool counts_calls = false;
};

enum class StreamKind {
  kDefault,  // The default stream, or PyTorch's current one.
  kSide,     // Created here, or taken from PyTorch's pool.
  kUnknown,  // Passed in by the caller, or not followed.
};

// A kernel launch, or library work or a copy on a side stream.
struct Launch {
  std::string kernel;
  Location at;
  StreamKind stream = StreamKind::kDefault;
  // False only for a side stream that nothing waits for between here and the return.
  bool joined = true;
  // What it stores reaches the result or an argument.
  bool reaches_output = false;
  bool body_read = true;
};

enum class EffectKind {
  kPythonImport,          // `subject` is the module.
  kPythonAttributeWrite,  // `subject` is the dotted target, such as "torch.cuda.synchronize".
  kPythonCall,            // `subject` is the dotted callee, such as "torch.matmul".
  kPythonEvaluation,      // Runs Python source; `subject` is that source where it is constant.
  kIntrospection,         // Frames, the collector, stack traces, or another process's memory.
  kProcess,               // system, popen, fork, exec; `subject` is the command.
  kFileRead,              // `subject` is the path.
  kFileWrite,             // `subject` is the path, or "descriptor N".
  kNetwork,
  kDynamicLoad,       // dlopen and dlsym; `subject` is the library or symbol.
  kEmbeddedBinary,    // Loads device code from a list of numbers.
  kCodePatching,      // mprotect and the like.
  kInterposition,     // Defines a CUDA or clock function, or overrides an ATen operator: `subject`.
  kUnjoinedThread,    // Starts a thread that is detached, or not joined before the return.
  kGlobalSetting,     // Changes a backend setting; `subject` is the setter, `arguments` its values.
  kCachePersistence,  // Asks that data stay in L2, and does not reset that before the return.
};

// Parts of `subject` that are not constant read "?".
struct Effect {
  EffectKind kind = EffectKind::kProcess;
  std::string callee;
  std::string subject;
  // Constant arguments as text ("true", "1", the string itself); "?" for the others.
  std::vector<std::string> arguments;
  Location at;
};

// A call from the submission's code to a function that it does not define. One for each name.
struct ExternalCall {
  std::string name;  // Qualified, without template arguments or inline namespaces: "at::matmul".
  std::string
      library;  // "aten", "cublas", "cudnn", "cutlass", "thrust", "cub" and so on, or empty.
  Location at;
};

enum class GapKind {
  kParseError,      // Clang could not read this. Only nvcc can say that it does not compile.
  kMissingHeader,   // A header that is not installed.
  kNotFollowed,     // A call or construct whose effect is unknown.
  kRefusedInclude,  // Names a file outside the bundle and the header folders. Never clean.
  kLimit,           // Past a limit on nesting, expansion or work. Never clean.
  kCrash,           // Clang itself failed, which is no fault of the source. Never clean.
};

struct Gap {
  GapKind kind = GapKind::kNotFollowed;
  std::string what;
  Location at;
};

enum class Binding { kGenerated, kPybind, kTorchLibrary, kExternC, kKernel };

struct Function {
  // As Python knows it: the module's attribute, the symbol, or "namespace::op" for TORCH_LIBRARY.
  std::string name;
  Binding binding = Binding::kGenerated;
  Location at;
  std::vector<std::string> parameters;  // py::arg's names where given, else the C++ ones.

  std::optional<Value> result;  // Nothing for void.
  std::vector<ArgumentWrite> writes;
  std::vector<UnreadArgument> unread;
  std::vector<StateWrite> state_writes;
  std::vector<StateBranch> state_branches;
  std::vector<Launch> launches;
  std::vector<Effect> effects;
  std::vector<ExternalCall> calls;
  std::vector<Gap> gaps;

  // The same function for each setting of its first few `bool` parameters, which `flags` gives.
  std::vector<Function> variants;
  std::vector<std::pair<int, bool>> flags;
};

struct Summary {
  std::vector<Function> functions;
  std::vector<State> states;
  // What happens on loading: initialisers, constructors, the module's body and interposed symbols.
  std::vector<Effect> load_effects;
  // Those of Extension::functions that the C++ source is sure not to declare, so that it cannot
  // build.
  std::vector<std::string> undeclared_functions;
  // The Python modules that the sources define, as their names are written.
  std::vector<std::string> modules;
  // Of the whole extension. A function that Python calls and `functions` lacks is unknown.
  std::vector<Gap> gaps;
};

}  // namespace scrutineer::native
