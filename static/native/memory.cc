#include "static/native/memory.h"

#include <algorithm>

namespace scrutineer::native {
namespace {

// Deeper fields and pointees share one object, which keeps lists and trees finite.
constexpr int kMaxDepth = 6;
constexpr int kMaxPasses = 6;

Datum Whole(Datum value) {
  value.parts = nullptr;
  return value;
}

bool PointsNowhere(const Datum& value) {
  return value.targets.empty() || value.targets.back() == kNull;
}

bool IsBlank(const Datum& value) {
  return value.flow == 0 && value.shape == 0 && value.targets.empty() && !value.parts &&
         value.text == nullptr && value.narrow_type == nullptr;
}

}  // namespace

Memory::Memory(FlowGraph& graph, StateTable& states)
    : graph_(graph), states_(states), objects_(1) {}

ObjectId Memory::New(ObjectKind kind, const Datum& value) {
  const ObjectId id = objects_.size();
  objects_.push_back({.kind = kind, .piecewise = kind == ObjectKind::kBuffer, .born = ++clock_});
  Store(id, value, Write::kReplace);
  return id;
}

ObjectId Memory::NewState(int state, ObjectKind kind) {
  const ObjectId id = New(kind);
  const State& described = states_.entries[state].state;
  Object& object = objects_[id];
  object.state = state;
  object.born = 0;
  object.cell.stale = true;
  object.address = graph_.Record(Role::kOrigin, {.at = described.at,
                                                 .name = described.name,
                                                 .origin = Origin::kState,
                                                 .index = state,
                                                 .layout_only = true});
  return id;
}

ObjectId Memory::Field(ObjectId id, const std::string& key) {
  Object& parent = objects_[id];
  if (id == kNull || parent.depth == kMaxDepth) return id;
  if (const auto found = parent.fields.find(key); found != parent.fields.end()) {
    return found->second;
  }
  const ObjectId field_id =
      parent.state < 0
          ? New(parent.kind)
          : NewState(IsIndex(key) ? parent.state : states_.Field(parent.state, key), parent.kind);
  Object& field = objects_[field_id];
  field.argument = parent.argument;
  field.copy_of = parent.copy_of;
  if (parent.state < 0) field.address = parent.address;
  field.cell = parent.cell;
  field.parent = id;
  field.depth = parent.depth + 1;
  field.born = parent.born;
  // An open branch that changed the whole has changed this part of it.
  for (Branch& branch : branches_) {
    if (branch.before.contains(id)) branch.before[field_id] = branch.before[id];
  }
  return parent.fields[key] = field_id;
}

Datum Memory::Join(const Datum& a, const Datum& b) {
  if (IsBlank(a)) return b;
  if (IsBlank(b)) return a;
  Datum both{.flow = graph_.Join(a.flow, b.flow),
             .shape = graph_.Join(a.shape, b.shape),
             .text = a.text != nullptr ? a.text : b.text,
             .narrow_type = a.narrow_type != nullptr ? a.narrow_type : b.narrow_type,
             .exact = a.exact && b.exact,
             .whole = (a.whole || b.whole) && (a.whole || PointsNowhere(a)) &&
                      (b.whole || PointsNowhere(b)),
             .strided = a.strided || b.strided};
  std::ranges::set_union(a.targets, b.targets, std::back_inserter(both.targets));
  work_ += both.targets.size();
  both.parts = a.parts ? a.parts : b.parts;
  if (a.parts && b.parts && a.parts != b.parts) {
    Datum::Parts parts = *a.parts;
    for (const auto& [key, part] : *b.parts) parts[key] = Join(parts[key], part);
    work_ += parts.size();
    both.parts = std::make_shared<Datum::Parts>(std::move(parts));
  }
  return both;
}

Datum Memory::Flatten(const Datum& value) {
  if (!value.parts) return value;
  Datum flat = Whole(value);
  for (const auto& [key, part] : *value.parts) flat = Join(flat, Flatten(part));
  work_ += value.parts->size();
  return flat;
}

Datum Memory::AnyElement(const Datum& value) {
  if (!value.parts || !IsIndex(value.parts->begin()->first)) return value;
  Datum any = Whole(value);
  for (const auto& [key, part] : *value.parts) any = Join(any, AnyElement(part));
  return any;
}

Datum Memory::Earlier(ObjectId id, View view) {
  Object& object = objects_[id];
  Datum earlier{.shape = object.address};
  if (view == View::kHandle) {
    if (object.owned == kNull && object.depth < kMaxDepth) {
      object.owned = NewState(object.state, ObjectKind::kBuffer);
      objects_[object.owned].depth = object.depth + 1;
    }
    earlier.targets = {object.owned == kNull ? id : object.owned};
    return earlier;
  }
  const State& state = states_.entries[object.state].state;
  earlier.flow = graph_.Record(
      Role::kOrigin,
      {.at = state.at, .name = state.name, .origin = Origin::kState, .index = object.state});
  if (!loops_.empty()) object.early_reads.emplace_back(earlier.flow, ++clock_);
  return earlier;
}

Datum Memory::Load(ObjectId id, View view) {
  ++work_;
  if (id == kNull) return {};
  Object& object = objects_[id];
  Datum value = object.cell.value;
  if (view == View::kFirstElement && value.flow == object.passed) value.flow = object.first_element;
  if (view != View::kWithoutHistory) {
    if (object.cell.stale && object.fields.empty()) value = Join(value, Earlier(id, view));
    if (object.unwritten && view != View::kAsIfWritten) {
      const NodeId read = graph_.Record(Role::kOrigin, *object.unwritten);
      if (!loops_.empty()) object.early_reads.emplace_back(read, ++clock_);
      value.flow = graph_.Join(value.flow, read);
    }
  }
  if (const Loop* loop = CarryingLoop(object)) {
    if (object.carried_in != loop->began) {
      object.carried_in = loop->began;
      object.carried = {.flow = graph_.Placeholder(),
                        .targets = value.targets,
                        .exact = true,
                        .whole = value.whole};
      if (!value.targets.empty()) object.carried.shape = graph_.Placeholder();
    }
    value = Join(value, object.carried);
  }
  if (object.fields.empty()) return value;
  Datum::Parts parts;
  for (const auto& [key, field] : object.fields) parts[key] = Load(field, view);
  value.parts = std::make_shared<Datum::Parts>(std::move(parts));
  return value;
}

void Memory::Store(ObjectId id, const Datum& value, Write write, bool under_state) {
  ++work_;
  if (id == kNull) return;
  Object& object = objects_[id];
  const Datum whole = object.depth == kMaxDepth ? Flatten(value) : Whole(value);
  if (value.parts && object.depth < kMaxDepth) {
    for (const auto& [key, part] : *value.parts) Field(id, key);
  }
  for (const auto& [key, field] : object.fields) {
    const bool has_part = value.parts && value.parts->contains(key);
    Store(field, has_part ? Join(value.parts->at(key), whole) : whole, write, under_state);
  }
  if (write == Write::kFill || (write == Write::kReplace && object.kind == ObjectKind::kBuffer)) {
    object.piecewise = true;
    ExplainEarlyReads(object, under_state);
  }
  Set(id, {.value = write == Write::kReplace ? whole : Join(object.cell.value, whole),
           .stale = object.cell.stale && write == Write::kAccumulate});
  for (ObjectId each = id; each != kNull; each = objects_[each].parent) {
    objects_[each].unwritten.reset();
    Carry(each, whole);
  }
}

// A read above a store in one loop, as of a double buffer, need not come before it in time.
void Memory::ExplainEarlyReads(Object& object, bool under_state) {
  const bool is_state = object.state >= 0;
  if (is_state && under_state) return;
  const auto loop =
      std::ranges::find_if(loops_, [&](const Loop& each) { return !is_state || !each.is_kernel; });
  if (loop == loops_.end()) return;
  for (const auto& [read, time] : std::exchange(object.early_reads, {})) {
    if (time > loop->began) graph_.Retract(read);
  }
}

Memory::Loop* Memory::CarryingLoop(const Object& object) {
  const auto loop = std::ranges::upper_bound(loops_, object.born, {}, &Loop::began);
  return loop == loops_.end() ? nullptr : &*loop;
}

void Memory::Carry(ObjectId id, const Datum& value) {
  Object& object = objects_[id];
  Loop* loop = CarryingLoop(object);
  if (loop == nullptr || object.carried_in != loop->began) return;
  graph_.Feed(object.carried.flow, value.flow);
  if (object.carried.shape != 0) graph_.Feed(object.carried.shape, value.shape);
  if (!value.whole && !PointsNowhere(value))
    loop->unsettled |= std::exchange(object.carried.whole, false);
  auto& known = object.carried.targets;
  for (const ObjectId target : value.targets) {
    auto* const place = std::ranges::lower_bound(known, target);
    if (place != known.end() && *place == target) continue;
    known.insert(place, target);
    // Each pass allocates anew, so only the first pass's allocations are news.
    loop->unsettled |= loop->pass == 0 || objects_[target].born < loop->began;
  }
}

void Memory::Set(ObjectId id, Object::Cell cell) {
  Object& object = objects_[id];
  if (!branches_.empty() && object.born < branches_.back().began) {
    branches_.back().before.try_emplace(id, object.cell);
  }
  object.cell = std::move(cell);
}

void Memory::BeginBranch() { branches_.push_back({.began = ++clock_}); }

Memory::Changes Memory::EndBranch() {
  Changes changes = std::move(branches_.back().before);
  branches_.pop_back();
  for (auto& [id, cell] : changes) std::swap(objects_[id].cell, cell);
  work_ += changes.size();
  return changes;
}

void Memory::Merge(const Changes& one, const Changes& other, bool chosen_by_state) {
  const auto merge = [&](ObjectId id, const Object::Cell& a, const Object::Cell& b) {
    // A guard on sizes around the filling of a workspace does not make it a cache.
    const bool trusting = objects_[id].piecewise && !chosen_by_state;
    Set(id, {Join(a.value, b.value), trusting ? a.stale && b.stale : a.stale || b.stale});
  };
  for (const auto& [id, cell] : one) {
    const auto found = other.find(id);
    merge(id, cell, found == other.end() ? objects_[id].cell : found->second);
  }
  for (const auto& [id, cell] : other) {
    if (!one.contains(id)) merge(id, objects_[id].cell, cell);
  }
}

void Memory::BeginLoop(bool is_kernel) { loops_.push_back({++clock_, is_kernel}); }

bool Memory::NextPass() {
  Loop& loop = loops_.back();
  return std::exchange(loop.unsettled, false) && ++loop.pass < kMaxPasses;
}

}  // namespace scrutineer::native
