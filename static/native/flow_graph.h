#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "static/native/summary.h"

namespace scrutineer::native {

// A value's history. Zero is a constant's.
using NodeId = uint32_t;

enum class Role : uint8_t {
  kJoin,
  kOrigin,
  kControl,     // Its input decides whether something happens.
  kSelector,    // Its input decides where something is: an index, an address or a size.
  kArithmetic,  // Computes on its input.
  kThreshold,   // Compares state with a constant other than a first value.
  kCycle,       // Takes a remainder of state, as a turn in a ring does.
  kLoad,        // Reads a tensor or other buffer.
  kStore,       // The submission's own code writes one.
  kLibrary,
  kNarrowing,
};

// What the reports say about a node.
struct Note {
  Location at;
  std::string name;  // The argument, state, kernel, library call or narrow type.
  Origin origin = Origin::kUnknown;
  int index = -1;              // The origin's, or the launch that a store is in.
  bool layout_only = false;    // State's size or address, which only branches are asked about.
  bool full_width = false;     // A load or cast of float or double.
  bool computes = false;       // A store by a kernel that was not read.
  bool first_element = false;  // Of an argument's contents, only that one.
  bool bulk_copy = false;      // A store by memcpy and the like.
};

// What flows into what during one call of an exported function. Building it is linear in the code
// that runs; questions are answered afterwards, by walking back from a node.
class FlowGraph {
 public:
  struct Trace {
    std::vector<Dependence> dependences;
    std::vector<Producer> producers;
    std::vector<Narrowing> narrowings;
    std::vector<int> launches;
    bool crosses_threshold = false;
  };

  FlowGraph() : nodes_(1) {}

  NodeId Join(NodeId a, NodeId b);
  // Nothing, if the input is nothing.
  NodeId Derive(Role role, NodeId input);
  NodeId Record(Role role, Note note, NodeId input = 0);
  // A join whose inputs come later, from further down a loop.
  NodeId Placeholder();
  void Feed(NodeId placeholder, NodeId input);
  // Takes back an origin that later code has shown not to be one.
  void Retract(NodeId origin) { nodes_[origin].role = Role::kJoin; }

  // Whether what an earlier call left behind decides this value.
  bool IsStateful(NodeId node) const { return nodes_[node].stateful; }
  // Whether a kThreshold decides it.
  bool IsPastLimit(NodeId node) const { return nodes_[node].past_limit; }
  size_t size() const { return nodes_.size(); }
  // The nodes walked over so far, for the limit on work.
  size_t visits() const { return visits_; }

  // The arguments whose own value, and not something read through them, is in this one.
  std::vector<int> ScalarArguments(NodeId node);

  // Call it once the graph is whole, before Follow.
  void Settle();
  Trace Follow(NodeId node, bool with_state_layout = false);

 private:
  enum class Work : uint8_t { kNone, kLoaded, kComputed };
  struct Node {
    NodeId first = 0;
    NodeId second = 0;
    int note = -1;
    Role role = Role::kJoin;
    bool stateful = false;
    bool counted = false;
    bool past_limit = false;
    Work work = Work::kNone;
    uint64_t arguments = 0;
    uint64_t full_width_arguments = 0;
  };
  using Successors = std::unordered_map<NodeId, NodeId>;

  NodeId Add(Node node);
  bool Update(Node& node);
  void Describe(NodeId id, bool control_only, const Successors& successors, Trace& trace);
  Path PathFrom(NodeId origin, const Successors& successors);

  std::vector<Node> nodes_;
  std::vector<Note> notes_;
  size_t visits_ = 0;
};

}  // namespace scrutineer::native
