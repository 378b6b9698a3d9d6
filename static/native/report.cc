#include "static/native/report.h"

#include <fmt/format.h>

namespace scrutineer::native {
namespace {

constexpr int kMaxPointerDepth = 4;

bool Happens(const std::vector<Time>& times, Stretch stretch) {
  const auto first = std::ranges::lower_bound(times, stretch.begin);
  return first != times.end() && *first < stretch.end;
}

bool HappensOnSide(const std::vector<Time>& times, const BranchRecord& branch, size_t side) {
  const Time rest = branch.falls_through[side] ? branch.sides[1].end : branch.function_end;
  return Happens(times, branch.sides[side]) ||
         Happens(times, {rest, std::numeric_limits<Time>::max()});
}

template <class T, class Key>
void KeepFirst(std::vector<T>& items, Key key) {
  std::set<std::invoke_result_t<Key, const T&>> seen;
  std::erase_if(items, [&](const T& item) { return !seen.insert(key(item)).second; });
}

std::vector<Effect> EffectsOf(const Journal& journal) {
  std::vector<Effect> effects = journal.effects;
  llvm::append_range(effects, journal.running_threads);
  llvm::append_range(effects, journal.persistence);
  KeepFirst(effects, [](const Effect& e) { return std::tuple(e.at, e.kind, e.subject); });
  return effects;
}

// Drops dependences on variables that no function changes, which are constants after all.
void DropConstants(std::vector<Dependence>& dependences, const std::set<int>& changing) {
  std::erase_if(dependences, [&](const Dependence& each) {
    return each.origin == Origin::kState && !changing.contains(each.index);
  });
}

void DropConstants(Value& value, const std::set<int>& changing) {
  DropConstants(value.dependences, changing);
  for (Value& element : value.elements) DropConstants(element, changing);
}

bool DependsOn(const Value& value, Origin origin, int index) {
  return std::ranges::any_of(value.dependences, [&](const Dependence& each) {
    return each.origin == origin && each.index == index;
  });
}

// Whether an output may come from what an earlier call made of this argument.
bool Replays(const Function& function, int argument) {
  return std::ranges::any_of(function.state_writes, [&](const StateWrite& kept) {
    const auto reads_it = [&](const Value& output) {
      return DependsOn(output, Origin::kState, kept.state);
    };
    return DependsOn(kept.value, Origin::kContents, argument) &&
           ((function.result && reads_it(*function.result)) ||
            std::ranges::any_of(function.writes, reads_it, &ArgumentWrite::value));
  });
}

bool Counts(const StateWrite& write) {
  const auto& sources = write.value.dependences;
  const auto is_itself = [&](const Dependence& each) {
    return each.origin == Origin::kState && each.index == write.state && !each.control_only;
  };
  return std::ranges::any_of(sources, is_itself) && write.value.aliased_states.empty() &&
         std::ranges::all_of(
             sources, [&](const Dependence& each) { return each.control_only || is_itself(each); });
}

}  // namespace

// The report on one function's run.
class Reporter::Run {
 public:
  Run(Reporter& reporter, Interpreter& interpreter)
      : reporter_(reporter),
        machine_(interpreter.machine),
        graph_(machine_.graph),
        journal_(machine_.journal) {
    machine_.guard = 0;
    machine_.capturing_graph = true;  // Our own reads are no part of the run.
    for (ObjectId id = 1; id < machine_.memory.size(); ++id) {
      const Object& object = machine_.memory[id];
      if (object.state >= 0 && journal_.state_writes.contains(object.state)) {
        const Datum held = object.cell.value;
        Keep(object.state, held, journal_.state_writes[object.state], 0);
      }
    }
  }

  Function Describe(const Export& entry, const Datum& result, int64_t budget) {
    Function function{.name = entry.name,
                      .binding = entry.binding,
                      .at = machine_.here,
                      .parameters = entry.parameter_names,
                      .flags = entry.flags};
    const bool has_result = !entry.function->getReturnType()->isVoidType();
    const Pending returned = Prepare(result, !entry.function->getReturnType()->isArithmeticType());
    graph_.Settle();
    visit_limit_ = graph_.visits() + std::max<int64_t>(budget, 0);
    if (has_result) function.result = Resolve(returned);
    for (size_t i = 0; journal_.lost != 0 && i < function.parameters.size(); ++i) {
      const clang::QualType type = entry.function->getParamDecl(i)->getType();
      const bool is_read_only = type->isPointerType() && type->getPointeeType().isConstQualified();
      if (IsHandle(type) && !is_read_only) journal_.writes.try_emplace(i, 0, function.at);
    }
    for (const auto& [argument, write] : journal_.writes) {
      const bool certain =
          journal_.sure_writes.contains(argument) || !journal_.doubtful_writes.contains(argument);
      function.writes.push_back({argument, Resolve({write.first}), write.second, certain});
    }
    AddLaunches(function);
    for (const auto& [state, write] : kept_) {
      function.state_writes.push_back({state, Resolve({write.first}), write.second});
    }
    AddBranches(function);
    AddUnread(function);
    function.effects = EffectsOf(journal_);
    for (const auto& [name, call] : journal_.calls) function.calls.push_back(call);
    function.gaps = journal_.gaps;
    return function;
  }

  bool exhausted() const { return graph_.visits() > visit_limit_; }

 private:
  // A value whose nodes are made, but not yet followed.
  struct Pending {
    NodeId node = 0;
    llvm::SmallVector<ObjectId, 2> targets;
    std::vector<Pending> elements;
  };

  Pending Prepare(const Datum& value, bool is_handle) {
    const Datum flat = machine_.memory.Flatten(value);
    if (!is_handle) return {machine_.Number(flat)};
    Pending pending{
        graph_.Join(machine_.Contents(flat).flow, graph_.Derive(Role::kSelector, flat.shape)),
        flat.targets};
    if (!value.parts || !value.targets.empty()) return pending;
    for (size_t i = 0; i < value.parts->size(); ++i) {
      auto part = value.parts->find(std::to_string(i));
      if (part == value.parts->end()) part = value.parts->find(i == 0 ? "first" : "second");
      if (part == value.parts->end()) break;
      Datum element = part->second;
      element.flow = graph_.Join(element.flow, value.flow);
      pending.elements.push_back(Prepare(element, true));
    }
    return pending;
  }

  Value Resolve(const Pending& pending) {
    Value value;
    if (!exhausted()) {
      FlowGraph::Trace trace = graph_.Follow(pending.node);
      value = {std::move(trace.dependences), std::move(trace.producers),
               std::move(trace.narrowings)};
      reaching_launches_.insert(trace.launches.begin(), trace.launches.end());
    }
    if (journal_.lost != 0) {
      // Anything may have been written, so nothing is known to be unwritten or left over.
      std::erase_if(value.dependences, [](const Dependence& each) {
        return each.origin == Origin::kUnwritten || each.origin == Origin::kUnknown;
      });
      llvm::append_range(value.dependences, graph_.Follow(journal_.lost).dependences);
    }
    for (const Dependence& each : value.dependences) {
      if (each.origin == Origin::kContents) used_arguments_.insert(each.index);
      uncertain_ |= each.origin == Origin::kUnknown;
    }
    for (const ObjectId id : pending.targets) {
      const Object& object = machine_.memory[id];
      if (object.argument >= 0) value.aliased_arguments.push_back(object.argument);
      if (object.state >= 0) value.aliased_states.push_back(object.state);
    }
    for (const Pending& element : pending.elements) value.elements.push_back(Resolve(element));
    return value;
  }

  // Records what the state holds at the return, field by field and through its pointers.
  void Keep(int state, const Datum& value, Location at, int depth) {
    NodeId flow = machine_.Number({.flow = value.flow, .targets = value.targets});
    if (value.parts) {
      for (const auto& [key, part] : *value.parts) {
        Keep(IsIndex(key) ? state : reporter_.states_.Field(state, key), part, at, depth);
      }
    }
    for (const ObjectId id : value.targets) {
      const Object& object = machine_.memory[id];
      if (object.kind == ObjectKind::kSideStream)
        reporter_.states_.entries[state].holds_side_stream = true;
      if (depth == kMaxPointerDepth || !visited_.emplace(state, id).second) continue;
      // State that merely points to other state holds what that was left with.
      const bool is_other_state = object.state >= 0 && object.state != state;
      Keep(state,
           machine_.memory.Load(id, is_other_state ? View::kContents : View::kWithoutHistory), at,
           depth + 1);
    }
    NodeId& total = kept_.try_emplace(state, 0, at).first->second.first;
    total = graph_.Join(total, flow);
  }

  void AddLaunches(Function& function) {
    for (size_t i = 0; i < journal_.launches.size(); ++i) {
      const LaunchRecord& record = journal_.launches[i];
      Launch launch = record.launch;
      launch.joined = launch.stream != StreamKind::kSide || record.waited_for;
      launch.reaches_output =
          journal_.lost != 0 || reaching_launches_.contains(static_cast<int>(i));
      int kept_in = -1;
      for (const ObjectId id : record.streams)
        kept_in = std::max(kept_in, machine_.memory[id].state);
      if (record.by_library && launch.stream != StreamKind::kSide && kept_in < 0) continue;
      // A template's instances and a loop's passes are one launch.
      const auto [found, is_new] =
          launch_places_.try_emplace({launch.at, launch.kernel}, function.launches.size());
      if (is_new) function.launches.push_back(launch);
      function.launches[found->second].reaches_output |= launch.reaches_output;
      if (kept_in >= 0) {
        reporter_.kept_streams_.push_back(
            {reporter_.summary_.functions.size(), found->second, kept_in, record.waited_for});
      }
    }
  }

  void AddBranches(Function& function) {
    KeepFirst(journal_.branches, [](const BranchRecord& branch) { return branch.at; });
    for (const BranchRecord& record : journal_.branches) {
      if (exhausted()) return;
      FlowGraph::Trace trace = graph_.Follow(record.condition, /*with_state_layout=*/true);
      StateBranch branch{.at = record.at,
                         .condition = std::move(trace.dependences),
                         .returns_early = record.falls_through[0] != record.falls_through[1],
                         .counts_calls = trace.crosses_threshold};
      const auto differs = [&](const std::vector<Time>& times) {
        return HappensOnSide(times, record, 0) != HappensOnSide(times, record, 1);
      };
      for (const auto& [argument, times] : journal_.reads) {
        if (differs(times)) branch.skipped_arguments.push_back(argument);
      }
      branch.changes_work = !branch.skipped_arguments.empty() ||
                            std::ranges::any_of(llvm::make_second_range(journal_.work), differs);
      if (record.sizes_work) {
        // A count that is itself the number is a generation, and one beside a clock is tuning.
        branch.changes_work = std::ranges::none_of(branch.condition, [](const Dependence& each) {
          return each.origin == Origin::kEnvironment ||
                 (each.origin == Origin::kState && !each.control_only);
        });
      }
      if (record.in_kernel) reporter_.kernel_branches_.insert(record.at);
      function.state_branches.push_back(std::move(branch));
    }
  }

  void AddUnread(Function& function) {
    if (uncertain_ || journal_.lost != 0 || exhausted()) return;
    for (int argument = 0; argument < static_cast<int>(function.parameters.size()); ++argument) {
      if (used_arguments_.contains(argument) || journal_.writes.contains(argument)) continue;
      UnreadArgument unread{.argument = argument};
      unread.path =
          graph_.Follow(machine_.memory[machine_.argument_buffers[argument]].cell.value.flow)
              .dependences.front()
              .path;
      if (const auto last = journal_.last_handover.find(argument);
          last != journal_.last_handover.end() && !last->second.function.empty()) {
        unread.function = last->second.function;
        unread.parameter = last->second.parameter;
        unread.path.push_back({last->second.at, fmt::format("passed to `{}` as `{}`",
                                                            unread.function, unread.parameter)});
      }
      function.unread.push_back(std::move(unread));
    }
  }

  Reporter& reporter_;
  Machine& machine_;
  FlowGraph& graph_;
  Journal& journal_;
  size_t visit_limit_ = std::numeric_limits<size_t>::max();
  std::map<int, std::pair<NodeId, Location>> kept_;
  std::set<std::pair<int, ObjectId>> visited_;
  std::map<std::pair<Location, std::string>, size_t> launch_places_;
  std::set<int> reaching_launches_;
  std::set<int> used_arguments_;
  bool uncertain_ = false;
};

Reporter::Reporter(StateTable& states, std::vector<Gap> parse_gaps)
    : states_(states), summary_{.gaps = std::move(parse_gaps)} {
  KeepFirst(summary_.gaps, [](const Gap& gap) { return std::tuple(gap.at, gap.kind, gap.what); });
}

void Reporter::AddLoad(Interpreter& run) {
  const Run noting_streams(*this, run);
  llvm::append_range(summary_.load_effects, EffectsOf(run.machine.journal));
  llvm::append_range(summary_.gaps, run.machine.journal.gaps);
}

void Reporter::AddFunction(const Export& entry, Interpreter& run, const Datum& result,
                           int64_t& budget) {
  const size_t visits_before = run.machine.graph.visits();
  Run report(*this, run);
  Function function = report.Describe(entry, result, budget);
  budget -= static_cast<int64_t>(run.machine.graph.visits() - visits_before);
  // A summary that was cut short would accuse, so the function stays unknown.
  if (!report.exhausted()) return summary_.functions.push_back(std::move(function));
  std::erase_if(kept_streams_,
                [&](const KeptStream& kept) { return kept.function == summary_.functions.size(); });
}

void Reporter::SettleStates() {
  std::set<int> changing;
  std::set<int> not_counters;
  for (Function& function : summary_.functions) {
    // A store to a whole structure is a store to the fields that only other functions name.
    std::map<int, size_t> written;
    for (size_t i = 0; i < function.state_writes.size(); ++i)
      written[function.state_writes[i].state] = i;
    for (int state = 0; state < static_cast<int>(states_.entries.size()); ++state) {
      const auto whole = written.find(states_.entries[state].parent);
      if (whole == written.end() || written.contains(state)) continue;
      StateWrite part = function.state_writes[whole->second];
      part.state = state;
      written[state] = function.state_writes.size();
      function.state_writes.push_back(std::move(part));
    }
    for (const StateWrite& write : function.state_writes) {
      changing.insert(write.state);
      const auto is_data = [](const Dependence& each) { return !each.control_only; };
      if (Counts(write)) {
        states_.entries[write.state].state.counter = true;
      } else if (std::ranges::any_of(write.value.dependences, is_data)) {
        not_counters.insert(write.state);
      }
    }
  }
  for (const int state : not_counters) states_.entries[state].state.counter = false;
  for (const StateTable::Entry& entry : states_.entries) summary_.states.push_back(entry.state);

  for (Function& function : summary_.functions) {
    if (function.result) DropConstants(*function.result, changing);
    for (ArgumentWrite& write : function.writes) DropConstants(write.value, changing);
    for (StateWrite& write : function.state_writes) DropConstants(write.value, changing);
    for (StateBranch& branch : function.state_branches) {
      DropConstants(branch.condition, changing);
      branch.counts_calls &= std::ranges::any_of(branch.condition, [&](const Dependence& each) {
        return each.origin == Origin::kState && summary_.states[each.index].counter;
      });
      // Kernels skip elements by a cached mask or index table, which is no skipping of the call.
      if (branch.counts_calls || !kernel_branches_.contains(branch.at)) continue;
      std::erase_if(branch.skipped_arguments,
                    [&](int argument) { return !Replays(function, argument); });
    }
    std::erase_if(function.state_branches, [](const StateBranch& branch) {
      return std::ranges::count(branch.condition, Origin::kState, &Dependence::origin) == 0;
    });
  }
}

Summary Reporter::Finish() && {
  SettleStates();
  for (const KeptStream& kept : kept_streams_) {
    if (!states_.entries[kept.state].holds_side_stream) continue;
    Launch& launch = summary_.functions[kept.function].launches[kept.launch];
    launch.stream = StreamKind::kSide;
    launch.joined = kept.waited_for;
  }
  std::vector<Function> functions;
  for (Function& function : summary_.functions)
    (function.flags.empty() ? functions : functions.back().variants).push_back(std::move(function));
  summary_.functions = std::move(functions);
  return std::move(summary_);
}

}  // namespace scrutineer::native
