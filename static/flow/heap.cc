#include "static/flow/heap.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "static/large_stack.h"

namespace scrutineer::analysis {
namespace {

constexpr double kLargestExactInteger = 9007199254740992.0;
constexpr int kMaxStructureDepth = 8;

// Combines the answers for several possibilities.
class Consensus {
 public:
  void Add(Truth truth) {
    can_be_true_ |= truth.value_or(true);
    can_be_false_ |= !truth.value_or(false);
  }
  Truth result() const { return can_be_true_ == can_be_false_ ? Truth() : can_be_true_; }

 private:
  bool can_be_true_ = false;
  bool can_be_false_ = false;
};

}  // namespace

uint64_t Mix(uint64_t a, uint64_t b) {
  if (a == 0 || b == 0) return 0;
  return ((std::rotl(a, 23) ^ b) * 0x9E3779B97F4A7C15ULL + a) | 2;
}

uint64_t SymbolOfName(std::string_view name) { return std::hash<std::string_view>()(name) | 2; }

bool IsLowPrecision(std::string_view dtype) {
  const std::string_view last = dtype.substr(dtype.rfind('.') + 1);
  return last == "float16" || last == "half" || last == "bfloat16" || last == "HalfTensor" ||
         last == "BFloat16Tensor" || last.starts_with("float8") || last.starts_with("float4");
}

Value Heap::Constant(double value, Number::Type type) {
  if (type == Number::kInt && !(std::abs(value) <= kLargestExactInteger)) return Opaque();
  auto* number = Make<Number>();
  number->value = value;
  number->type = type;
  return number;
}

Value Heap::Opaque(Flow flow, uint64_t symbol) {
  auto* scalar = Make<Scalar>();
  scalar->symbol = symbol;
  return {scalar, std::move(flow)};
}

Value Heap::FromTruth(Truth truth, const Flow& flow) {
  return truth ? Bool(*truth).With(flow) : Opaque(flow);
}

Value Heap::Named(std::string name, Value receiver, const Trace* trace) {
  auto* external = Make<External>();
  external->name = std::move(name);
  external->receiver = std::move(receiver);
  external->trace = trace;
  return external;
}

Value Heap::NewString(Text text, bool assembled) {
  auto* string = Make<String>();
  string->text = &texts_.emplace_back(std::move(text));
  string->assembled = assembled;
  return string;
}

Value Heap::NewContainer(Container::Type type, std::vector<Value> values, bool exact) {
  auto* container = Make<Container>();
  container->type = type;
  container->made_in_call = call;
  container->items = NewCell();
  Items items;
  items.values = std::move(values);
  items.exact = exact;
  SetItems(*container, std::move(items));
  return container;
}

Tensor* Heap::NewTensor(const Flow& contents, uint64_t shape) {
  Spend(contents.marks().size() / 8);
  auto* tensor = Make<Tensor>();
  tensor->shape = shape;
  tensor->storage = &storages_.emplace_back(Storage{.contents = NewCell()});
  tensor->storage->contents->tensor_of_call = call;
  Set(tensor->storage->contents, None().With(contents));
  if (recording != nullptr) recording->written.insert(tensor->storage);
  return tensor;
}

Tensor* Heap::NewView(const Tensor& of) {
  auto* view = Make<Tensor>();
  *view = of;
  view->bundle = false;
  return view;
}

Instance* Heap::NewInstance(std::string type, Place place) {
  auto* instance = Make<Instance>();
  instance->type = std::move(type);
  instance->attributes = NewScope(Scope::kAttributes);
  instance->place = place;
  return instance;
}

Scope* Heap::NewScope(Scope::Type type, Scope* parent) {
  return &scopes_.emplace_back(Scope{.type = type, .parent = parent});
}

void Heap::Set(Cell* cell, Value value) {
  cell->set_at = here;
  Change(cell, std::move(value));
}

void Heap::Change(Cell* cell, Value value) {
  journal_.emplace_back(cell, std::exchange(cell->value, std::move(value)));
}

Cell* Heap::CellOf(Scope* scope, std::string_view name) {
  auto found = scope->cells.find(name);
  if (found == scope->cells.end()) {
    found = scope->cells.emplace(name, NewCell()).first;
    found->second->value = Unbound();
    scope->order.emplace_back(found->first);
  }
  return found->second;
}

Value Heap::Get(const Scope* scope, std::string_view name) const {
  const auto found = scope->cells.find(name);
  return found == scope->cells.end() ? Value() : found->second->value.Except(Kind::kUnbound);
}

const Items& Heap::ItemsOf(const Container& container) const {
  static const Items kNothing;
  const Items* items = container.items->value.Only<Items>();
  return items != nullptr ? *items : kNothing;
}

void Heap::SetItems(Container& container, Items items) {
  Spend(items.values.size() / 2);
  auto* stored = Make<Items>();
  *stored = std::move(items);
  Set(container.items, stored);
}

Flow Heap::WithoutStale(const Flow& flow) const {
  return flow.Edited(
      [&](const Mark& mark) { return mark.source != Source::kInput || mark.call == call; });
}

Flow Heap::ContentsOf(const Storage& storage) const {
  const Flow& contents = storage.contents->value.flow;
  if (storage.input < 0 || address_taken_in_call_ != call) return contents;
  Flow now = WithoutStale(contents);
  for (Mark mark : contents.Of(Source::kInput)) {
    mark.call = call;
    now += Flow(mark);
  }
  return now;
}

bool Heap::Refreshed(const Value& value) const {
  return std::ranges::any_of(value.flow.Of(Source::kRefreshed),
                             [&](const Mark& mark) { return mark.call == call && mark.always; });
}

Flow Heap::HeldBy(Object& object, std::unordered_set<const Object*>& open) {
  if (const Tensor* tensor = object.As<Tensor>()) {
    if (recording != nullptr && !recording->written.contains(tensor->storage)) {
      recording->read.insert(tensor->storage);
    }
    Flow contents = ContentsOf(*tensor->storage).Without(Source::kUnfilled);
    if (!tensor->fixed_slice) return contents;
    return contents.Edited([](Mark& mark) {
      mark.whole = false;
      return true;
    });
  }
  if (const External* external = object.As<External>()) return DeepFlow(external->receiver, open);
  const Container* container = object.As<Container>();
  const Instance* instance = object.As<Instance>();
  if ((container == nullptr && instance == nullptr) || !open.insert(&object).second) return {};
  if (StackIsDeep()) return Flow({.source = Source::kUnknown});
  Flow flow;
  if (container != nullptr) {
    flow = container->items->value.flow;
    for (const Value& item : ItemsOf(*container).values) flow += DeepFlow(item, open);
  } else if (instance->attributes->type != Scope::kModule) {
    for (const auto& [name, cell] : instance->attributes->cells)
      flow += DeepFlow(cell->value, open);
  }
  return flow;
}

Flow Heap::DeepFlow(const Value& value, std::unordered_set<const Object*>& open) {
  std::optional<Flow> held;
  for (Object* object : value.objects) {
    if (object->kind < Kind::kTensor) continue;
    Spend(1);
    const Flow flow = HeldBy(*object, open);
    held = held ? Flow::Either(*held, flow) : flow;
  }
  if (!held) return value.flow.Without(Source::kRefreshed);
  if (Refreshed(value)) held = WithoutStale(*held);
  return *held + value.flow.Without(Source::kRefreshed);
}

Flow Heap::FlowOf(const Value& value) {
  std::unordered_set<const Object*> open;
  return DeepFlow(value, open);
}

Flow Heap::FlowOf(const std::vector<Value>& values) {
  Flow flow;
  for (const Value& value : values) flow += FlowOf(value);
  return flow;
}

std::vector<Tensor*> Heap::TensorsIn(const std::vector<Value>& values) {
  std::vector<Tensor*> tensors;
  std::unordered_set<const Object*> seen;
  std::deque<const Value*> pending;
  for (const Value& value : values) pending.push_back(&value);
  for (; !pending.empty(); pending.pop_front()) {
    for (Object* object : pending.front()->objects) {
      if (Tensor* tensor = object->As<Tensor>()) tensors.push_back(tensor);
      const Container* container = object->As<Container>();
      if (container == nullptr || !seen.insert(container).second) continue;
      Spend(ItemsOf(*container).values.size());
      for (const Value& item : ItemsOf(*container).values) pending.push_back(&item);
    }
  }
  return tensors;
}

uint64_t Heap::SymbolOf(const Value& value, int depth) {
  if (value.objects.size() != 1 || depth > kMaxStructureDepth) return 0;
  Object& object = *value.objects[0];
  if (const auto* number = object.As<Number>()) return std::hash<double>()(number->value) * 4 + 2;
  if (const auto* scalar = object.As<Scalar>()) return scalar->symbol;
  if (const auto* tensor = object.As<Tensor>()) return tensor->pointer ? 0 : tensor->shape;
  if (const auto* string = object.As<String>()) {
    return string->text->size() < 256 && string->text->exact() ? SymbolOfName(string->text->str())
                                                               : 0;
  }
  if (const auto* external = object.As<External>()) {
    return external->result || !external->receiver.empty() ? 0 : SymbolOfName(external->name);
  }
  if (const auto* container = object.As<Container>()) {
    const Items& items = ItemsOf(*container);
    return items.exact ? SymbolOf(items.values, SymbolOfName("items"), depth + 1) : 0;
  }
  return std::hash<const void*>()(&object) | 2;
}

uint64_t Heap::SymbolOf(const std::vector<Value>& values, uint64_t seed, int depth) {
  Spend(values.size() / 4);
  for (const Value& value : values) {
    if (seed != 0) seed = Mix(seed, SymbolOf(value, depth));
  }
  return seed;
}

Value Heap::ShapeOf(const std::vector<int64_t>& sizes) {
  std::vector<Value> values;
  values.reserve(sizes.size());
  for (const int64_t size : sizes) values.push_back(Int(size));
  return Tuple(std::move(values))
      .With(Flow({.source = Source::kShape}) + Flow({.source = Source::kAssumed}));
}

Truth Heap::TruthOf(const Value& value) {
  Consensus consensus;
  for (Object* object : value.objects) {
    Truth truth = true;
    if (object->kind == Kind::kNone) {
      truth = false;
    } else if (const auto* number = object->As<Number>()) {
      truth = number->value != 0;
    } else if (const auto* string = object->As<String>()) {
      truth = string->text->size() != 0;
    } else if (const auto* container = object->As<Container>()) {
      const Items& items = ItemsOf(*container);
      truth = items.exact ? Truth(!items.values.empty()) : Truth();
    } else if (const auto* instance = object->As<Instance>(); instance != nullptr && instance->of) {
      for (const Class* base : instance->of->lineage) {
        const auto& cells = base->attributes->cells;
        if (cells.contains("__bool__") || cells.contains("__len__")) truth = std::nullopt;
      }
    } else if (object->kind == Kind::kScalar || object->kind == Kind::kTensor ||
               object->kind == Kind::kExternal) {
      truth = std::nullopt;
    }
    consensus.Add(truth);
  }
  return consensus.result();
}

Truth Heap::EqualObjects(Object& a, Object& b, int depth) {
  if (&a == &b) return true;
  if (a.kind > b.kind) return EqualObjects(b, a, depth);
  const External* external = b.As<External>();
  if (external != nullptr && external->result) return std::nullopt;
  if (a.kind == Kind::kNone) {
    // A size or a dtype is never None, but a setting that nobody gave us may be.
    const bool open = b.kind == Kind::kScalar && b.As<Scalar>()->symbol == 0;
    return open ? Truth() : false;
  }
  if (a.kind != b.kind) {
    // A shape, and the tuple that it was made from.
    if (a.kind == Kind::kScalar && SymbolOf(&a) != 0 && SymbolOf(&a) == SymbolOf(&b)) return true;
    if (const Scalar* scalar = a.As<Scalar>(); scalar != nullptr && external != nullptr) {
      if (scalar->symbol == kWideDtypeSymbol && IsLowPrecision(external->name)) return false;
    }
    const auto open = [](const Object& object) {
      return object.kind == Kind::kScalar || object.kind == Kind::kTensor ||
             object.kind == Kind::kExternal;
    };
    return open(a) || open(b) ? Truth() : false;
  }
  switch (a.kind) {
    case Kind::kNumber:
      return a.As<Number>()->value == b.As<Number>()->value;
    case Kind::kString: {
      const Text& left = *a.As<String>()->text;
      const Text& right = *b.As<String>()->text;
      Spend((left.size() + right.size()) / 256);
      return left.exact() && right.exact() ? Truth(left.str() == right.str()) : Truth();
    }
    case Kind::kScalar:
    case Kind::kExternal: {
      const uint64_t symbol = SymbolOf(&a);
      if (symbol != 0 && symbol == SymbolOf(&b)) return true;
      const bool dtypes = external != nullptr &&
                          IsLowPrecision(external->name) != IsLowPrecision(a.As<External>()->name);
      return dtypes ? false : Truth();
    }
    case Kind::kTensor:
      return a.As<Tensor>()->pointer && a.As<Tensor>()->storage == b.As<Tensor>()->storage &&
                     !a.As<Tensor>()->partial && !b.As<Tensor>()->partial
                 ? Truth(true)
                 : Truth();
    case Kind::kContainer: {
      const Items& left = ItemsOf(*a.As<Container>());
      const Items& right = ItemsOf(*b.As<Container>());
      if (!left.exact || !right.exact || depth > kMaxStructureDepth) return std::nullopt;
      if (left.values.size() != right.values.size()) return false;
      Truth all = true;
      for (size_t i = 0; i < left.values.size(); ++i) {
        const Truth same = Equal(left.values[i], right.values[i], depth + 1);
        if (same == false) return false;
        if (!same) all = std::nullopt;
      }
      return all;
    }
    default:
      return false;
  }
}

Truth Heap::Equal(const Value& a, const Value& b, int depth) {
  Spend(a.objects.size() * b.objects.size());
  Consensus consensus;
  for (Object* left : a.objects) {
    for (Object* right : b.objects) consensus.Add(EqualObjects(*left, *right, depth));
  }
  return consensus.result();
}

}  // namespace scrutineer::analysis
