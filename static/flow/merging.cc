// The part of the Heap that undoes paths and joins them again.

#include <algorithm>
#include <numeric>

#include "static/flow/heap.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxAlternatives = 128;
constexpr size_t kMaxTensorsOfName = 16;

bool Numeric(const Object* object) {
  return object->kind == Kind::kNumber || object->kind == Kind::kScalar;
}

const Value& ValueOn(const Path& path, Cell* cell) {
  if (cell == nullptr) return path.result;
  const auto found = path.changes.find(cell);
  return found != path.changes.end() ? found->second : cell->value;
}

// What the tensors of `value` held at the end of `path`. Nothing if it has none.
std::optional<Flow> ContentsOn(const Heap& heap, const Path& path, const Value& value) {
  std::optional<Flow> contents;
  for (const Tensor* tensor : value.All<Tensor>()) {
    contents = contents.value_or(value.flow) + ValueOn(path, tensor->storage->contents).flow;
  }
  return contents && heap.Refreshed(value) ? heap.WithoutStale(*contents) : contents;
}

// The computations that went into a tensor, and the inputs of this call that they worked on.
std::vector<std::pair<Source, int>> WorkIn(const Flow& flow, int call) {
  std::vector<std::pair<Source, int>> work;
  for (const Mark& mark : flow.marks()) {
    const bool counts = (mark.source == Source::kInput && mark.call == call) ||
                        mark.source == Source::kOperation || mark.source == Source::kKernel ||
                        mark.source == Source::kSliced || mark.source == Source::kNarrowed;
    if (counts && mark.data) work.emplace_back(mark.source, mark.index);
  }
  return work;
}

// The mark for a tensor that the call count chose from among `contents`, if they differ in work.
Flow SwitchBetween(const std::vector<Flow>& contents, const Mark& counter, int call) {
  bool differs = false;
  size_t computing = 0;
  for (const Flow& flow : contents) {
    const auto work = WorkIn(flow, call);
    differs |= work != WorkIn(contents.front(), call);
    const bool reads_input = !work.empty() && work.front().first == Source::kInput;
    computing += reads_input && (flow.Has(Source::kOperation) || flow.Has(Source::kKernel)) ? 1 : 0;
  }
  if (!differs || computing == 0) return {};
  return Flow({.source = Source::kSwitched,
               .index = computing < contents.size() ? 1 : 0,
               .trace = counter.trace});
}

}  // namespace

Path Heap::Capture(size_t checkpoint) {
  Spend((journal_.size() - checkpoint) / 2);
  Path path;
  for (size_t i = checkpoint; i < journal_.size(); ++i) {
    path.changes.try_emplace(journal_[i].first, journal_[i].first->value);
  }
  return path;
}

std::unordered_map<Cell*, Value> Heap::Before(size_t checkpoint) {
  Spend((journal_.size() - checkpoint) / 2);
  return {journal_.begin() + static_cast<ptrdiff_t>(checkpoint), journal_.end()};
}

void Heap::Rollback(size_t checkpoint) {
  for (; journal_.size() > checkpoint; journal_.pop_back()) {
    journal_.back().first->value = std::move(journal_.back().second);
  }
}

Object* Heap::JoinItems(const Items& a, const Items& b) {
  Spend(a.values.size() + b.values.size());
  auto* joined = Make<Items>();
  *joined = a;
  joined->exact = a.exact && b.exact && a.values.size() == b.values.size();
  if (a.keys.empty() && b.keys.empty()) {
    if (!joined->exact) joined->values = {Join(AnyOf(a.values), AnyOf(b.values))};
    for (size_t i = 0; joined->exact && i < a.values.size(); ++i) {
      joined->values[i] = Join(a.values[i], b.values[i]);
    }
    return joined;
  }
  for (size_t i = 0; i < b.keys.size(); ++i) {
    if (i < a.keys.size() &&
        (a.keys[i].objects == b.keys[i].objects || Equal(a.keys[i], b.keys[i]) == true)) {
      joined->values[i] = Join(a.values[i], b.values[i]);
    } else {
      joined->keys.push_back(b.keys[i]);
      joined->values.push_back(b.values[i]);
      joined->exact = false;
    }
  }
  return joined;
}

Value Heap::Join(const Value& a, const Value& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  Value joined = a;
  joined.flow = Flow::Either(a.flow, b.flow);
  if (a.objects == b.objects) return joined;
  if (a.Is(Kind::kItems) && b.Is(Kind::kItems)) {
    return {JoinItems(*a.Only<Items>(), *b.Only<Items>()), joined.flow};
  }
  Spend(a.objects.size() * b.objects.size() / 8);
  for (Object* object : b.objects) {
    const auto same = [&](Object* other) {
      const bool by_value =
          Numeric(object) || object->kind == Kind::kString || object->kind == Kind::kExternal;
      return other == object ||
             (by_value && other->kind == object->kind && EqualObjects(*other, *object, 0) == true);
    };
    if (std::ranges::any_of(joined.objects, same)) continue;
    const auto number = std::ranges::find_if(joined.objects, Numeric);
    if (Numeric(object) && number != joined.objects.end()) {
      *number = Make<Scalar>();
    } else if (joined.objects.size() < kMaxAlternatives) {
      joined.objects.push_back(object);
    } else {
      joined.objects.back() = Make<Scalar>();
      joined.flow += FlowOf(object) + Flow({.source = Source::kUnknown});
    }
  }
  return joined;
}

Value Heap::AnyOf(const std::vector<Value>& values) {
  Value any;
  for (const Value& value : values) any = Join(any, value);
  return any;
}

// `cell` is null for the paths' results.
Value Heap::MergeValues(const std::vector<Path>& paths, Cell* cell, const Flow& control) {
  const bool is_contents = cell != nullptr && cell->tensor_of_call != -2;
  Value merged;
  bool differs = false;
  std::vector<Flow> contents;
  for (const Path& path : paths) {
    const Value& value = ValueOn(path, cell);
    if (value.empty() || (cell != nullptr && cell->latch && value == cell->value)) continue;
    differs |= !merged.empty() && merged != value;
    merged = Join(merged, value);
    if (is_contents && cell->tensor_of_call == call) contents.push_back(value.flow);
    if (std::optional<Flow> held = ContentsOn(*this, path, value))
      contents.push_back(*std::move(held));
  }
  if (!differs) return merged;
  merged.flow += control;
  if (const auto counter = control.Of(Source::kCounter); !counter.empty() && contents.size() > 1) {
    merged.flow += SwitchBetween(contents, counter.front(), call);
  }
  // A benchmark that times one input again and again can be told by that input's identity.
  const auto fresh = [&](const Flow& flow) {
    return WithoutStale(flow).Of(Source::kInput).size() == flow.Of(Source::kInput).size();
  };
  const bool all_fresh =
      !is_contents && call > 0 && contents.size() > 1 && std::ranges::all_of(contents, fresh);
  if (const auto address = control.Of(Source::kAddress);
      !address.empty() && all_fresh && cell == nullptr) {
    merged.flow += SwitchBetween(contents, address.front(), call).Edited([](const Mark& mark) {
      return mark.index == 1;
    });
  }
  if (const auto passed = control.Of(Source::kThreshold);
      !passed.empty() && merged.Is(Kind::kScalar)) {
    merged.flow += Flow({.source = Source::kThreshold, .trace = passed.front().trace});
  }
  // After a long run of optional steps, the tensors that a name may hold are no longer told apart.
  if (cell != nullptr && merged.All<Tensor>().size() > kMaxTensorsOfName) {
    return NewTensor(std::accumulate(contents.begin(), contents.end(),
                                     merged.flow + Flow({.source = Source::kUnknown})));
  }
  // Joined, a buffer that one path refills and another replaces would look out of date.
  if (all_fresh && merged.All<Tensor>().size() > 1) {
    merged.flow += Flow({.source = Source::kRefreshed, .call = call});
  }
  return merged;
}

Value Heap::Merge(const std::vector<Path>& paths) {
  if (paths.size() == 1) {
    for (const auto& [cell, value] : paths[0].changes) Change(cell, value);
    return paths[0].result;
  }
  Flow control;
  for (const Path& path : paths) control += path.control;
  control = control.AsControl();
  std::unordered_map<Cell*, Value> merged;
  for (const Path& path : paths) {
    for (const auto& [cell, value] : path.changes) {
      if (merged.contains(cell)) continue;
      Spend(paths.size());
      merged.emplace(cell, MergeValues(paths, cell, control));
    }
  }
  Value result = MergeValues(paths, nullptr, control);
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): each cell is set once.
  for (auto& [cell, value] : merged) {
    if (!value.empty()) Change(cell, std::move(value));
  }
  return result;
}

}  // namespace scrutineer::analysis
