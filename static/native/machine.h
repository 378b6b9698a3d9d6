#pragma once

#include <clang/AST/Type.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "static/native/memory.h"

namespace scrutineer::native {

// Counts events, so that a stretch of code can be asked what it read and ran.
using Time = uint32_t;

struct Stretch {
  Time begin = 0;
  Time end = 0;
};

struct LaunchRecord {
  Launch launch;
  llvm::SmallVector<ObjectId, 2> streams;
  // Its stream, and the events and streams that wait for it.
  std::set<ObjectId> followers;
  bool waited_for = false;
  bool by_library = false;
  bool past_limit = false;  // A count of calls decides whether it happens.
};

struct BranchRecord {
  Location at;
  NodeId condition = 0;
  std::array<Stretch, 2> sides;
  std::array<bool, 2> falls_through = {true, true};
  Time function_end = 0;
  bool in_kernel = false;
  bool sizes_work = false;  // It is no branch, but a number for a kernel that one chose.
};

struct Handover {
  std::string function;
  std::string parameter;
  Location at;
  bool in_kernel = false;
};

// What happened during one call, besides the flow of values.
struct Journal {
  std::vector<Gap> gaps;
  std::vector<Effect> effects;
  std::map<std::string, ExternalCall> calls;
  std::vector<LaunchRecord> launches;
  std::vector<BranchRecord> branches;
  // Effects that stand unless something undoes them before the return.
  std::vector<Effect> running_threads;
  std::vector<Effect> persistence;
  // By argument.
  std::map<int, std::vector<Time>> reads;
  std::map<int, std::pair<NodeId, Location>> writes;
  std::map<int, Handover> last_handover;
  // Written through a pointer that surely is the argument, and through one that a loop moves on.
  std::set<int> sure_writes;
  std::set<int> doubtful_writes;
  std::map<int, Location> state_writes;
  std::map<std::string, std::vector<Time>> work;
  // Something that was not followed and could have written anywhere.
  NodeId lost = 0;
};

// The abstract machine that one call of an exported function runs on.
class Machine {
 public:
  explicit Machine(StateTable& table) : states(table), memory(graph, table) {}

  // The value that Python passes. Every argument has a buffer, as an integer may be its address.
  Datum NewArgument(const std::string& name, Location at, bool is_handle);
  Datum NewVariable(const Datum& value);
  Datum NewBuffer(NodeId contents, NodeId shape = 0);
  Datum NewUnwrittenBuffer(const std::string& allocator, NodeId shape = 0);

  Datum Load(const Datum& pointer, clang::QualType type);
  void Store(const Datum& pointer, const Datum& value, Write write = Write::kFill);
  Datum Field(const Datum& pointer, const std::string& key);
  // Only one element if the index is known and the elements are held apart.
  Datum Element(const Datum& pointer, std::optional<int64_t> index);

  // The value, with all that can be read through it.
  Datum Contents(const Datum& value, View view = View::kContents);
  // The value as a number: for a pointer, its address.
  NodeId Number(const Datum& value);
  // Whether it is null, and how large it is.
  NodeId Layout(const Datum& value);
  // A pointer made from an integer.
  Datum AsPointer(Datum value);
  // A library's store of whole buffers.
  void Fill(const Datum& pointer, const Datum& value, Write write = Write::kFill);
  // The value, and that it is there only if the current conditions held.
  Datum Guarded(Datum value);

  NodeId Library(const std::string& name, NodeId inputs, int in_launch = -1);
  NodeId Narrow(const char* type, NodeId input, bool from_full_width);
  // Records a gap, and gives the origin that stands for it.
  NodeId NotFollowed(const std::string& what);
  void Lose(const std::string& what);
  // Mixes `source` and the values' contents into all that they reach, and gives that mixture.
  NodeId Scramble(const std::vector<Datum>& values, NodeId source);

  // Gives the launch's index.
  int AddLaunch(const std::string& name, const Datum& stream);
  Effect MakeEffect(EffectKind kind, const std::string& callee, const std::string& subject) const;
  const std::string* Intern(std::string text);
  void NoteWork(const std::string& name);
  bool InKernel() const { return launch >= 0; }

  StateTable& states;
  FlowGraph graph;
  Memory memory;
  Journal journal;
  std::vector<ObjectId> argument_buffers;

  Location here;
  std::string function;  // The kernel, or else the innermost host function.
  int launch = -1;
  NodeId guard = 0;
  bool under_state = false;
  // In code chosen by comparing a dtype with a narrow one, where narrow casts are the caller's
  // wish.
  bool under_narrow_dtype = false;
  bool capturing_graph = false;
  bool in_host_loop = false;
  bool chosen_in_loop = false;  // Under a host branch within such a loop.
  Datum current_stream;
  Time now = 0;

 private:
  Datum Read(ObjectId id, View view);
  // Memory counts as unwritten only if all that the pointer may point to is.
  View ViewThrough(const Datum& pointer);
  void Put(const Datum& pointer, const Datum& value, Write write, bool by_library);
  void SplitFields(ObjectId id, clang::QualType type, Datum& value);
  std::vector<ObjectId> Reachable(const Datum& value);

  std::set<std::string> texts_;
};

}  // namespace scrutineer::native
