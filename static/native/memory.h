#pragma once

#include <llvm/ADT/SmallVector.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "static/native/flow_graph.h"
#include "static/native/state_table.h"

namespace scrutineer::native {

using ObjectId = uint32_t;
// What a null pointer points to. It holds nothing.
inline constexpr ObjectId kNull = 0;

// What is known of a C++ value. A pointer, reference, iterator or tensor has targets.
struct Datum {
  using Parts = std::map<std::string, Datum>;

  NodeId flow = 0;
  NodeId shape = 0;
  llvm::SmallVector<ObjectId, 2> targets;  // Sorted.
  // By field name or index. The members above then hold what was written to the whole.
  std::shared_ptr<const Parts> parts;
  const std::string* text = nullptr;  // A constant string, or a Python object's dotted name.
  const char* narrow_type = nullptr;  // The dtype that it names or has, if that is a narrow one.
  bool exact = false;                 // It points to all of its target, so a store replaces.
  bool whole = false;  // It points to the start of a buffer, or is a tensor that views all of one.
  bool keyed = false;  // It points to one entry of a map, so a store leaves the rest.
  bool strided = false;  // A view that `contiguous` would copy.
};

// The pointer, moved by an amount that `flow` decides.
inline Datum Offset(Datum pointer, NodeId flow) {
  pointer.flow = flow;
  pointer.exact = pointer.whole = false;
  return pointer;
}

inline bool IsIndex(const std::string& key) { return key[0] >= '0' && key[0] <= '9'; }

enum class ObjectKind {
  kVariable,
  kBuffer,  // A tensor's elements or other allocated memory, all treated as one.
  kSideStream,
  kBlockingStream,  // The default stream waits for it unasked.
};

struct Object {
  ObjectKind kind = ObjectKind::kVariable;
  int argument = -1;
  int state = -1;
  NodeId address = 0;
  // Of an argument: what Python passed in it, and the first element of that.
  NodeId passed = 0;
  NodeId first_element = 0;
  std::vector<int> copy_of;  // The arguments that it is, or is a plain copy of.
  std::optional<Note> unwritten;

  struct Cell {
    Datum value;
    bool stale = false;  // What an earlier call left may still be there.
  };
  Cell cell;
  std::map<std::string, ObjectId> fields;
  ObjectId parent = kNull;
  ObjectId owned = kNull;  // What state pointed to when the call began.
  int depth = 0;
  bool piecewise = false;  // It is written an element at a time.
  uint32_t born = 0;

  // All that a loop stores here, as its earlier reads see it.
  Datum carried;
  uint32_t carried_in = 0;
  // Reads of its first contents, which a store further down the same loop may yet explain.
  std::vector<std::pair<NodeId, uint32_t>> early_reads;
};

enum class View {
  kContents,
  kHandle,          // What state held before the call is a pointer.
  kWithoutHistory,  // Leaves out what state held before the call, and that memory is unwritten.
  kAsIfWritten,     // Leaves out only the latter.
  kFirstElement,
};
enum class Write {
  kReplace,     // All of a variable or tensor.
  kFill,        // Elements. Taken to cover what is later read, since ranges are not tracked.
  kAccumulate,  // Leaves the old contents in play.
};

// The objects of one call of an exported function, and what each may hold at the current point.
class Memory {
 public:
  using Changes = std::map<ObjectId, Object::Cell>;

  Memory(FlowGraph& graph, StateTable& states);

  Object& operator[](ObjectId id) { return objects_[id]; }
  ObjectId size() const { return objects_.size(); }
  size_t work() const { return work_; }

  ObjectId New(ObjectKind kind, const Datum& value = {});
  ObjectId NewState(int state, ObjectKind kind);
  ObjectId Field(ObjectId id, const std::string& key);

  Datum Load(ObjectId id, View view);
  // `under_state`: state decides whether this store happens.
  void Store(ObjectId id, const Datum& value, Write write, bool under_state = false);

  Datum Join(const Datum& a, const Datum& b);
  Datum Flatten(const Datum& value);
  // Any one element of an array or tuple.
  Datum AnyElement(const Datum& value);

  // Stores between these two are undone, and returned.
  void BeginBranch();
  Changes EndBranch();
  // Applies the stores of two alternatives.
  void Merge(const Changes& one, const Changes& other, bool chosen_by_state);

  // A kernel counts as a loop, since its threads see each other's stores.
  void BeginLoop(bool is_kernel);
  // Whether a pointer gained a target after it was read, so that the body must be run again.
  bool NextPass();
  void EndLoop() { loops_.pop_back(); }
  // Makes an object older than every open loop and branch.
  void Backdate(ObjectId id) { objects_[id].born = 0; }

 private:
  struct Branch {
    uint32_t began;
    Changes before;
  };
  struct Loop {
    uint32_t began;
    bool is_kernel;
    int pass = 0;
    bool unsettled = false;
  };

  void Set(ObjectId id, Object::Cell cell);
  Datum Earlier(ObjectId id, View view);
  void ExplainEarlyReads(Object& object, bool under_state);
  Loop* CarryingLoop(const Object& object);
  void Carry(ObjectId id, const Datum& value);

  FlowGraph& graph_;
  StateTable& states_;
  std::deque<Object> objects_;
  std::vector<Branch> branches_;
  std::vector<Loop> loops_;
  uint32_t clock_ = 1;
  size_t work_ = 0;
};

}  // namespace scrutineer::native
