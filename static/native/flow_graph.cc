#include "static/native/flow_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

namespace scrutineer::native {
namespace {

constexpr int kMaskBits = 64;
constexpr int kMaxSweeps = 32;
constexpr size_t kMaxPathSteps = 12;

std::string OriginText(const Note& note) {
  switch (note.origin) {
    case Origin::kContents:
      return fmt::format("argument `{}`", note.name);
    case Origin::kShape:
      return fmt::format("the shape of argument `{}`", note.name);
    case Origin::kAddress:
      return fmt::format("the address of argument `{}`", note.name);
    case Origin::kState:
      return fmt::format("what an earlier call left in `{}`", note.name);
    case Origin::kUnwritten:
      return fmt::format("memory from `{}` that nothing has written", note.name);
    case Origin::kEnvironment:
      return fmt::format("the result of `{}`", note.name);
    case Origin::kUnknown:
      return fmt::format("{}, which was not followed", note.name);
  }
  return {};
}

std::string StepText(Role role, const Note& note) {
  switch (role) {
    case Role::kLoad:
      return fmt::format("read in `{}`", note.name);
    case Role::kStore:
      return fmt::format("stored by `{}`", note.name);
    case Role::kLibrary:
      return fmt::format("passed through `{}`", note.name);
    case Role::kNarrowing:
      return fmt::format("cast to {}", note.name);
    default:
      return OriginText(note);
  }
}

}  // namespace

NodeId FlowGraph::Add(Node node) {
  node.counted |= nodes_[node.first].counted || nodes_[node.second].counted;
  node.past_limit |= nodes_[node.first].past_limit || nodes_[node.second].past_limit;
  node.stateful |= nodes_[node.first].stateful || nodes_[node.second].stateful;
  // Where a workspace lies does not make what is in it state.
  if (node.role == Role::kSelector && !node.counted) node.stateful = false;
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

NodeId FlowGraph::Join(NodeId a, NodeId b) {
  if (a == 0 || a == b) return b;
  if (b == 0) return a;
  return Add({.first = a, .second = b});
}

NodeId FlowGraph::Derive(Role role, NodeId input) {
  if (input == 0 || nodes_[input].role == role) return input;
  return Add({.first = input,
              .role = role,
              .counted = role == Role::kThreshold || role == Role::kCycle,
              .past_limit = role == Role::kThreshold});
}

NodeId FlowGraph::Record(Role role, Note note, NodeId input) {
  const bool stateful = role == Role::kOrigin && note.origin == Origin::kState;
  notes_.push_back(std::move(note));
  return Add({.first = input,
              .note = static_cast<int>(notes_.size() - 1),
              .role = role,
              .stateful = stateful});
}

NodeId FlowGraph::Placeholder() { return Add({}); }

void FlowGraph::Feed(NodeId placeholder, NodeId input) {
  const NodeId inputs = Join(nodes_[placeholder].first, input);
  nodes_[placeholder].first = inputs;
}

std::vector<int> FlowGraph::ScalarArguments(NodeId node) {
  std::vector<int> arguments;
  std::unordered_set<NodeId> seen = {0};
  for (std::vector<NodeId> pending = {node}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    const Node& each = nodes_[id];
    if (!seen.insert(id).second || each.role == Role::kControl) continue;
    ++visits_;
    if (each.role == Role::kOrigin && notes_[each.note].origin == Origin::kContents) {
      arguments.push_back(notes_[each.note].index);
    }
    pending.insert(pending.end(), {each.first, each.second});
  }
  return arguments;
}

bool FlowGraph::Update(Node& node) {
  const Node& a = nodes_[node.first];
  const Node& b = nodes_[node.second];
  Work work = std::max(a.work, b.work);
  uint64_t arguments = a.arguments | b.arguments;
  uint64_t full_width = a.full_width_arguments | b.full_width_arguments;
  switch (node.role) {
    case Role::kOrigin:
      if (const Note& note = notes_[node.note];
          note.origin == Origin::kContents && note.index < kMaskBits) {
        arguments |= uint64_t{1} << note.index;
      }
      break;
    case Role::kControl:  // Choosing by the data, as a maximum does, is computing.
      arguments = full_width = 0;
      [[fallthrough]];
    case Role::kArithmetic:
      if (work != Work::kNone) work = Work::kComputed;
      break;
    case Role::kSelector:
      work = Work::kNone;
      arguments = full_width = 0;
      break;
    case Role::kLoad:
      work = Work::kLoaded;
      full_width = notes_[node.note].full_width ? arguments : 0;
      break;
    case Role::kLibrary:
      work = Work::kNone;
      break;
    default:
      break;
  }
  const auto settled = std::tuple(work, arguments, full_width);
  auto fields = std::tie(node.work, node.arguments, node.full_width_arguments);
  if (fields == settled) return false;
  fields = settled;
  return true;
}

void FlowGraph::Settle() {
  // Only placeholders point forward, so a sweep for each trip round a loop is enough.
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMaxSweeps; ++sweep) {
    changed = false;
    for (Node& node : nodes_) changed |= Update(node);
  }
}

Path FlowGraph::PathFrom(NodeId origin, const Successors& successors) {
  Path path;
  for (NodeId id = origin; id != 0; id = successors.at(id)) {
    ++visits_;
    if (nodes_[id].note < 0) continue;
    const Note& note = notes_[nodes_[id].note];
    if (path.size() == kMaxPathSteps) path.pop_back();  // Keeps the start and the last step.
    path.push_back({note.at, StepText(nodes_[id].role, note)});
  }
  return path;
}

void FlowGraph::Describe(NodeId id, bool control_only, const Successors& successors, Trace& trace) {
  const Node& node = nodes_[id];
  const Note& note = notes_[node.note];
  if (node.role == Role::kOrigin) {
    trace.dependences.push_back({note.origin, note.index, control_only, PathFrom(id, successors)});
  } else if (node.role == Role::kLibrary) {
    trace.producers.push_back({ProducerKind::kLibrary, note.name, note.at});
  } else if (node.role == Role::kStore) {
    const bool in_kernel = note.index >= 0;
    if (note.computes || node.work == Work::kComputed) {
      trace.producers.push_back(
          {in_kernel ? ProducerKind::kKernel : ProducerKind::kHostLoop, note.name, note.at});
    } else if (in_kernel || (node.work == Work::kLoaded && !note.bulk_copy)) {
      trace.producers.push_back({ProducerKind::kCopyKernel, note.name, note.at});
    }
  } else if (node.role == Role::kNarrowing) {
    Narrowing narrowing{.from = note.full_width ? "float32" : "", .to = note.name, .at = note.at};
    const uint64_t mask = note.full_width ? node.full_width_arguments : node.arguments;
    for (int bit = 0; bit < kMaskBits; ++bit) {
      if ((mask >> bit & 1) != 0) narrowing.arguments.push_back(bit);
    }
    if (mask != 0) trace.narrowings.push_back(std::move(narrowing));
  }
}

FlowGraph::Trace FlowGraph::Follow(NodeId node, bool with_state_layout) {
  Trace trace;
  Successors successors = {{0, 0}};
  std::set<std::pair<Origin, int>> origins;
  std::set<int> read_whole;
  // Pairs of a node and its successor. Data is followed first, so that it is the path reported.
  std::vector<std::pair<NodeId, NodeId>> queue = {{node, 0}};
  std::vector<std::pair<NodeId, NodeId>> conditions;
  for (const bool control_only : {false, true}) {
    for (size_t next = 0; next < queue.size(); ++next) {
      const auto [id, successor] = queue[next];
      if (!successors.emplace(id, successor).second) continue;
      ++visits_;
      const Node& each = nodes_[id];
      auto& destination = each.role == Role::kControl && !control_only ? conditions : queue;
      destination.insert(destination.end(), {{each.first, id}, {each.second, id}});
      trace.crosses_threshold |= each.role == Role::kThreshold || each.role == Role::kCycle;
      if (each.note < 0) continue;
      const Note& note = notes_[each.note];
      if (each.role != Role::kOrigin && note.index >= 0) trace.launches.push_back(note.index);
      const bool is_news = each.role == Role::kOrigin
                               ? (with_state_layout || !note.layout_only) &&
                                     origins.emplace(note.origin, note.index).second
                               : !control_only;
      if (is_news) Describe(id, control_only, successors, trace);
      if (each.role == Role::kOrigin && note.origin == Origin::kContents && !note.first_element)
        read_whole.insert(note.index);
    }
    queue = std::move(conditions);
    conditions.clear();
  }

  for (Dependence& each : trace.dependences)
    each.first_element_only = each.origin == Origin::kContents && !read_whole.contains(each.index);

  // One entry for each kernel or call, and a kernel that computes anything is no copy.
  const auto key = [](const Producer& producer) {
    return std::tie(producer.name, producer.kind, producer.at);
  };
  std::ranges::sort(trace.producers, {}, key);
  const auto repeats = std::ranges::unique(trace.producers, {}, &Producer::name);
  trace.producers.erase(repeats.begin(), repeats.end());
  std::ranges::sort(trace.narrowings, {}, &Narrowing::at);
  const auto again = std::ranges::unique(trace.narrowings, {}, &Narrowing::at);
  trace.narrowings.erase(again.begin(), again.end());
  return trace;
}

}  // namespace scrutineer::native
