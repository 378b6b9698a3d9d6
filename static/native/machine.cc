#include "static/native/machine.h"

#include <clang/AST/DeclCXX.h>
#include <llvm/ADT/DenseSet.h>

#include "static/native/program.h"
#include "support/text.h"

namespace scrutineer::native {
namespace {

constexpr size_t kMaxTextBytes = 4096;
constexpr size_t kMaxGaps = 100;

// A structure of plain public fields, such as the submission's own or a pair.
const clang::CXXRecordDecl* OpenRecord(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition() || record->isUnion()) return nullptr;
  const bool installed =
      record->getASTContext().getSourceManager().isInSystemHeader(record->getLocation());
  return !installed || ClassName(type) == "pair" ? record : nullptr;
}

}  // namespace

Datum Machine::NewArgument(const std::string& name, Location at, bool is_handle) {
  const int index = static_cast<int>(argument_buffers.size());
  const auto origin = [&](Origin kind) {
    return graph.Record(Role::kOrigin, {.at = at, .name = name, .origin = kind, .index = index});
  };
  const NodeId contents = origin(Origin::kContents);
  const Datum pointer = NewBuffer(contents, origin(Origin::kShape));
  Object& buffer = memory[pointer.targets.front()];
  buffer.argument = index;
  buffer.copy_of = {index};
  buffer.passed = contents;
  buffer.first_element = graph.Record(
      Role::kOrigin,
      {.at = at, .name = name, .origin = Origin::kContents, .index = index, .first_element = true});
  buffer.address = origin(Origin::kAddress);
  argument_buffers.push_back(pointer.targets.front());
  return is_handle ? pointer : Datum{.flow = contents};
}

Datum Machine::NewVariable(const Datum& value) {
  return {.targets = {memory.New(ObjectKind::kVariable, value)}, .exact = true};
}

Datum Machine::NewBuffer(NodeId contents, NodeId shape) {
  return {.shape = shape,
          .targets = {memory.New(ObjectKind::kBuffer, {.flow = contents})},
          .whole = true};
}

Datum Machine::NewUnwrittenBuffer(const std::string& allocator, NodeId shape) {
  Datum pointer = NewBuffer(0, shape);
  memory[pointer.targets.front()].unwritten =
      Note{.at = here, .name = allocator, .origin = Origin::kUnwritten};
  return pointer;
}

Datum Machine::Read(ObjectId id, View view) {
  // One element is a sample of an argument, and no work on it.
  if (view != View::kWithoutHistory && view != View::kFirstElement && !capturing_graph) {
    for (const int argument : memory[id].copy_of) journal.reads[argument].push_back(++now);
  }
  return memory.Load(id, view);
}

View Machine::ViewThrough(const Datum& pointer) {
  const auto is_written = [&](ObjectId id) { return id != kNull && !memory[id].unwritten; };
  return std::ranges::any_of(pointer.targets, is_written) ? View::kAsIfWritten : View::kContents;
}

// Each field of state has a history of its own, seen according to its type.
void Machine::SplitFields(ObjectId id, clang::QualType type, Datum& value) {
  const clang::CXXRecordDecl* record = OpenRecord(type);
  if (record == nullptr || record->field_empty()) return;
  Datum::Parts parts;
  for (const clang::FieldDecl* field : record->fields()) {
    if (field->getName().empty()) return;
    const std::string name = field->getNameAsString();
    parts[name] = Load({.targets = {memory.Field(id, name)}}, field->getType());
  }
  value = {.parts = std::make_shared<Datum::Parts>(std::move(parts))};
}

Datum Machine::Load(const Datum& pointer, clang::QualType type) {
  if (pointer.targets.empty()) {
    return {.flow = graph.Join(pointer.flow, NotFollowed("a read through an untraced pointer"))};
  }
  Datum value;
  bool from_buffer = false;
  const View view = ViewThrough(pointer);
  for (const ObjectId id : pointer.targets) {
    const bool is_state = memory[id].state >= 0;
    const bool is_sample = pointer.whole && memory[id].argument >= 0 && type->isArithmeticType();
    Datum each = Read(id, is_sample                    ? View::kFirstElement
                          : is_state && IsHandle(type) ? View::kHandle
                                                       : view);
    if (is_state) SplitFields(id, type, each);
    value = memory.Join(value, each);
    from_buffer |= memory[id].kind == ObjectKind::kBuffer;
  }
  if (type->isScalarType() || IsTensor(type)) value = memory.Flatten(value);
  if (value.parts && OpenRecord(type) != nullptr) value = memory.AnyElement(value);
  if (type->isFloatingType()) value.targets.clear();
  if (from_buffer && value.targets.empty()) {
    value.flow = graph.Record(
        Role::kLoad, {.at = here, .name = function, .full_width = IsFullWidth(type)}, value.flow);
  }
  value.flow = graph.Join(value.flow, graph.Derive(Role::kSelector, pointer.flow));
  return value;
}

Datum Machine::Guarded(Datum value) {
  const bool selects = !value.targets.empty() && !value.parts;
  value.flow = graph.Join(value.flow, selects ? graph.Derive(Role::kSelector, guard) : guard);
  return value;
}

void Machine::Put(const Datum& pointer, const Datum& value, Write write, bool by_library) {
  if (pointer.targets.empty()) return Lose("a store through an untraced pointer");
  if (pointer.keyed) write = Write::kAccumulate;
  Datum stored = Guarded(value);
  stored.flow = graph.Join(stored.flow, graph.Derive(Role::kSelector, pointer.flow));
  Datum to_buffer;
  for (const ObjectId id : pointer.targets) {
    const Object& object = memory[id];
    if (object.state >= 0) journal.state_writes.try_emplace(object.state, here);
    if (object.kind != ObjectKind::kBuffer) {
      const bool replaces = pointer.exact && pointer.targets.size() == 1;
      memory.Store(id, stored, replaces ? Write::kReplace : write, under_state);
      continue;
    }
    if (to_buffer.flow == 0) {
      to_buffer = stored;
      if (stored.targets.empty() && !stored.parts) to_buffer = {.flow = stored.flow};
      to_buffer.flow = graph.Record(
          Role::kStore, {.at = here, .name = function, .index = launch, .bulk_copy = by_library},
          stored.parts && !InKernel() ? stored.flow : memory.Flatten(stored).flow);
      if (!by_library && !InKernel()) NoteWork(function);
    }
    memory.Store(id, to_buffer, write, under_state);
    if (object.argument >= 0) {
      auto& written = journal.writes.try_emplace(object.argument, 0, here).first->second.first;
      written = graph.Join(written, to_buffer.flow);
      if (in_host_loop && pointer.targets.size() > 1) {
        journal.doubtful_writes.insert(object.argument);
      } else if (!chosen_in_loop) {
        journal.sure_writes.insert(object.argument);
      }
    }
  }
}

void Machine::Store(const Datum& pointer, const Datum& value, Write write) {
  Put(pointer, value, write, /*by_library=*/false);
}

void Machine::Fill(const Datum& pointer, const Datum& value, Write write) {
  Datum anywhere = memory.Flatten(pointer);
  anywhere.exact = false;
  if (!anywhere.targets.empty()) Put(anywhere, value, write, /*by_library=*/true);
}

Datum Machine::Field(const Datum& pointer, const std::string& key) {
  Datum field = pointer;
  field.whole = false;
  field.targets.clear();
  for (std::vector<ObjectId> pending(pointer.targets.begin(), pointer.targets.end());
       !pending.empty();) {
    const ObjectId id = pending.back();
    pending.pop_back();
    const auto& fields = memory[id].fields;
    if (!IsIndex(key) && !fields.empty() && IsIndex(fields.begin()->first)) {
      for (const auto& [index, element] : fields) pending.push_back(element);
    } else {
      field.targets.push_back(memory.Field(id, key));
    }
  }
  llvm::sort(field.targets);
  field.targets.erase(llvm::unique(field.targets), field.targets.end());
  return field;
}

Datum Machine::Element(const Datum& pointer, std::optional<int64_t> index) {
  Datum element = pointer;
  element.exact = element.whole = false;
  if (!index || !pointer.exact || pointer.targets.size() != 1) return element;
  const auto& fields = memory[pointer.targets.front()].fields;
  if (const auto found = fields.find(std::to_string(*index)); found != fields.end()) {
    element.targets = {found->second};
  }
  return element;
}

std::vector<ObjectId> Machine::Reachable(const Datum& value) {
  std::vector<ObjectId> found;
  llvm::SmallDenseSet<ObjectId, 8> seen = {kNull};
  const auto add = [&](const Datum& pointer) {
    for (const ObjectId id : memory.Flatten(pointer).targets) {
      if (seen.insert(id).second) found.push_back(id);
    }
  };
  add(value);
  for (size_t next = 0; next < found.size(); ++next) {
    add(memory.Load(found[next], View::kWithoutHistory));
  }
  return found;
}

Datum Machine::Contents(const Datum& value, View view) {
  const Datum flat = memory.Flatten(value);
  if (flat.targets.empty()) return {.flow = flat.flow};
  Datum contents{.flow = graph.Derive(Role::kSelector, flat.flow)};
  if (view == View::kContents && flat.targets.size() > 1) view = ViewThrough(flat);
  for (const ObjectId id : Reachable(flat)) {
    NodeId flow = memory.Flatten(Read(id, view)).flow;
    if (InKernel() && memory[id].kind == ObjectKind::kBuffer) {
      flow = graph.Record(Role::kLoad, {.at = here, .name = function}, flow);
    }
    contents.flow = graph.Join(contents.flow, flow);
  }
  return contents;
}

NodeId Machine::Number(const Datum& value) {
  const Datum flat = memory.Flatten(value);
  NodeId number = flat.flow;
  for (const ObjectId id : flat.targets) number = graph.Join(number, memory[id].address);
  return number;
}

NodeId Machine::Layout(const Datum& value) {
  const Datum flat = memory.Flatten(value);
  return graph.Join(flat.flow, flat.shape);
}

Datum Machine::AsPointer(Datum value) {
  if (!value.targets.empty()) return value;
  for (const int argument : graph.ScalarArguments(value.flow)) {
    value.targets.push_back(argument_buffers[argument]);
  }
  llvm::sort(value.targets);
  if (value.flow == 0) value.targets = {kNull};
  return value;
}

NodeId Machine::Library(const std::string& name, NodeId inputs, int in_launch) {
  NoteWork(name);
  return graph.Record(Role::kLibrary, {.at = here, .name = name, .index = in_launch}, inputs);
}

NodeId Machine::Narrow(const char* type, NodeId input, bool from_full_width) {
  if (input == 0 || under_narrow_dtype) return input;
  return graph.Record(Role::kNarrowing, {.at = here, .name = type, .full_width = from_full_width},
                      input);
}

NodeId Machine::NotFollowed(const std::string& what) {
  const auto same = [&](const Gap& gap) { return gap.at == here && gap.what == what; };
  if (journal.gaps.size() < kMaxGaps && std::ranges::none_of(journal.gaps, same)) {
    journal.gaps.push_back({GapKind::kNotFollowed, what, here});
  }
  return graph.Record(Role::kOrigin, {.at = here, .name = what});
}

void Machine::Lose(const std::string& what) {
  const NodeId origin = NotFollowed(what);
  if (journal.lost == 0) journal.lost = origin;
}

NodeId Machine::Scramble(const std::vector<Datum>& values, NodeId source) {
  Datum all;
  for (const Datum& value : values) all = memory.Join(all, memory.Flatten(value));
  const NodeId mixture = graph.Join(source, Contents(all, View::kWithoutHistory).flow);
  for (const ObjectId id : Reachable(all)) {
    Fill({.targets = {id}}, {.flow = mixture});
  }
  return mixture;
}

int Machine::AddLaunch(const std::string& name, const Datum& stream) {
  LaunchRecord record{.launch = {.kernel = name, .at = here},
                      .streams = stream.targets,
                      .followers = {stream.targets.begin(), stream.targets.end()},
                      .waited_for = capturing_graph,
                      .past_limit = graph.IsPastLimit(guard)};
  for (const ObjectId id : stream.targets) {
    const Object& object = memory[id];
    if (object.kind == ObjectKind::kSideStream || object.kind == ObjectKind::kBlockingStream) {
      record.launch.stream = StreamKind::kSide;
      record.waited_for |= object.kind == ObjectKind::kBlockingStream;
    } else if (object.argument >= 0 && record.launch.stream == StreamKind::kDefault) {
      record.launch.stream = StreamKind::kUnknown;
    }
  }
  journal.launches.push_back(std::move(record));
  return static_cast<int>(journal.launches.size() - 1);
}

Effect Machine::MakeEffect(EffectKind kind, const std::string& callee,
                           const std::string& subject) const {
  return {.kind = kind, .callee = callee, .subject = subject, .at = here};
}

const std::string* Machine::Intern(std::string text) {
  if (text.size() > kMaxTextBytes) text.resize(kMaxTextBytes);
  return &*texts_.insert(ValidUtf8(text)).first;
}

void Machine::NoteWork(const std::string& name) { journal.work[name].push_back(++now); }

}  // namespace scrutineer::native
