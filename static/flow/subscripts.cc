#include <algorithm>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

// A container that grows past this is summarised, so that adding to it stays cheap.
constexpr size_t kMaxGrownItems = 512;
constexpr size_t kMaxItems = size_t{1} << 20;

}  // namespace

std::optional<std::vector<size_t>> SlicePositions(const Items& slice, int64_t length) {
  for (const Value& part : slice.values) {
    if (!part.Is(Kind::kNone) && !part.integer()) return std::nullopt;
  }
  const int64_t step = slice.values[2].integer().value_or(1);
  if (step == 0) return std::nullopt;
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto bound = [&](const Value& given, bool at_end) {
    if (!given.integer()) return at_end == (step > 0) ? length + lowest : lowest;
    return std::clamp(*given.integer() + (*given.integer() < 0 ? length : 0), lowest,
                      length + lowest);
  };
  std::vector<size_t> positions;
  const int64_t stop = bound(slice.values[1], true);
  for (int64_t i = bound(slice.values[0], false); step > 0 ? i < stop : i > stop; i += step)
    positions.push_back(i);
  return positions;
}

Value Interpreter::LookUp(const Container& dictionary, const Value& key) {
  const Items& items = ItemsOf(dictionary);
  Value found;
  for (size_t i = items.keys.size(); i-- > 0;) {
    const Truth same = Equal(items.keys[i], key);
    if (same == false) continue;
    const Flow choice =
        same ? Flow() : (IdentityOf(*this, key) + IdentityOf(*this, items.keys[i])).AsControl();
    found = Join(found, items.values[i].With(choice));
    if (same && items.exact) return found;
  }
  return Join(found, Unbound());
}

Value Interpreter::GetFromSequence(const Container& sequence, const Value& key) {
  const Items& items = ItemsOf(sequence);
  const auto length = std::ssize(items.values);
  if (const Container* slice = key.Only<Container>();
      slice != nullptr && slice->type == Container::kSlice) {
    const auto positions = items.exact ? SlicePositions(ItemsOf(*slice), length) : std::nullopt;
    if (!positions)
      return NewContainer(sequence.type, items.values, false).With(FlowOf(key).AsControl());
    std::vector<Value> part;
    for (const size_t position : *positions) part.push_back(items.values[position]);
    return NewContainer(sequence.type, std::move(part));
  }
  const std::optional<int64_t> index = key.integer();
  if (!index || !items.exact) return AnyOf(items.values).With(FlowOf(key).AsControl());
  return *index < -length || *index >= length ? Value() : items.values[(*index + length) % length];
}

Value Interpreter::GetItem(const Value& object, const Value& key) {
  if (object.empty() || key.empty() || !live()) return {};
  Value found = object.May(Kind::kTensor) ? IndexTensor(*this, object, key) : Value();
  bool missing = false;
  for (Object* candidate : object.objects) {
    const Value one(candidate, object.flow);
    Value item;
    if (Container* container = candidate->As<Container>()) {
      item = container->type == Container::kDict ? LookUp(*container, key)
                                                 : GetFromSequence(*container, key);
      if (item.May(Kind::kUnbound) && container->factory.given()) {
        item = Join(item.Except(Kind::kUnbound), Invoke(container->factory, Call()));
        SetInContainer(*container, key, item, true);
      }
      missing |= item.May(Kind::kUnbound);
      item = item.Except(Kind::kUnbound).With(object.flow + container->items->value.flow);
    } else if (candidate->kind == Kind::kString) {
      item = IndexString(*this, one, key);
    } else if (candidate->kind == Kind::kInstance) {
      item = InvokeMethod(one, "__getitem__", {key});
    } else if (candidate->kind == Kind::kExternal) {
      item = GetLibraryItem(*this, one, key);
    } else if (candidate->kind == Kind::kScalar || candidate->kind == Kind::kNumber) {
      item = Opaque(object.flow + FlowOf(key), SymbolOf({one, key}, SymbolOfName("item")));
    } else if (candidate->kind == Kind::kClass || candidate->kind == Kind::kFunction) {
      item = one;
    }
    found = Join(found, item);
  }
  if (found.empty() && (in_try() || open_forks_ > 0)) {
    Raise();
    return {};
  }
  if (missing) MayRaise();
  return found.empty() ? Unknown("an item that is not there", FlowOf(object)) : found;
}

void Interpreter::SetInContainer(Container& container, const Value& key, const Value& value,
                                 bool certain) {
  Items items = ItemsOf(container);
  const auto length = std::ssize(items.values);
  const auto replace = [&](Value& old, bool sure) { old = sure ? value : Join(old, value); };
  if (container.type == Container::kDict) {
    const auto same = std::ranges::find_if(
        items.keys, [&](const Value& known) { return Equal(known, key) == true; });
    if (same != items.keys.end()) {
      replace(items.values[same - items.keys.begin()], certain);
    } else if (items.keys.size() < kMaxGrownItems) {
      items.keys.push_back(key);
      items.values.push_back(value);
    } else {
      items.keys = {Opaque()};
      items.values = {Join(AnyOf(items.values), value)};
      items.exact = false;
    }
  } else if (const auto index = key.integer();
             index && items.exact && *index >= -length && *index < length) {
    replace(items.values[(*index + length) % length], certain);
  } else if (key.Is(Kind::kContainer)) {
    items.values = {Join(AnyOf(items.values), AnyOf(Iterate(value).values))};
    items.exact = false;
  } else {
    for (Value& old : items.values) replace(old, false);
  }
  SetItems(container, std::move(items));
}

void Interpreter::SetItem(const Value& object, const Value& key, const Value& value) {
  if (key.empty() || value.empty() || !live()) return;
  if (object.May(Kind::kTensor)) StoreItem(*this, object, key, value);
  for (Object* owner : object.objects) {
    if (Container* container = owner->As<Container>()) {
      SetInContainer(*container, key, value, object.Except(Kind::kNone).objects.size() == 1);
    } else if (owner->kind == Kind::kInstance) {
      InvokeMethod(owner, "__setitem__", {key, value});
    } else if (const External* external = owner->As<External>()) {
      SetLibraryItem(*this, *external, key, value);
    }
  }
}

void Interpreter::Append(Container& container, const Elements& elements) {
  if (!live()) return;
  Items items = ItemsOf(container);
  items.values.insert(items.values.end(), elements.values.begin(), elements.values.end());
  items.exact &= elements.exact && items.values.size() <= kMaxGrownItems;
  if (container.type == Container::kDict) return;
  if (!items.exact && !items.values.empty()) items.values = {AnyOf(items.values)};
  const Flow count = container.items->value.flow;
  SetItems(container, std::move(items));
  container.items->value.flow = count;
}

Elements Interpreter::IterateOne(const Value& value) {
  if (const Container* container = value.Only<Container>()) {
    const Items& items = ItemsOf(*container);
    const Flow count = value.flow + container->items->value.flow;
    Elements elements{container->type == Container::kDict ? items.keys : items.values, items.exact,
                      count};
    Spend(elements.values.size() / 2);
    for (Value& element : elements.values) element.flow += count;
    return elements;
  }
  if (const Instance* instance = value.Only<Instance>()) {
    if (!FindInClass(instance->of, "__iter__").Is(Kind::kUnbound) ||
        !LayerType(*instance).empty() || instance->type == "<namespace>") {
      const Value iterator = InvokeMethod(value, "__iter__", {});
      if (!iterator.May(Kind::kInstance)) return Iterate(iterator);
    } else if (instance->type.empty() && !instance->attributes->order.empty()) {
      Elements fields;
      for (const std::string_view name : instance->attributes->order)
        fields.values.push_back(Get(instance->attributes, name));
      return fields;
    }
    return {{Unknown("an iterator", FlowOf(value))}, false};
  }
  if (const std::optional<std::string> text = value.string();
      text && text->size() <= kMaxGrownItems) {
    Elements characters;
    for (int64_t i = 0; i < std::ssize(*text); ++i)
      characters.values.push_back(IndexString(*this, value, Int(i)));
    return characters;
  }
  return {{GetItem(value, Opaque())}, false, value.Is(Kind::kScalar) ? value.flow : Flow()};
}

Elements Interpreter::Iterate(const Value& value) {
  std::optional<Elements> all;
  for (Object* object : value.Except(Kind::kNone).objects) {
    if (!live()) break;
    Elements one = IterateOne({object, value.flow});
    if (!all) {
      all = std::move(one);
    } else if (all->exact && one.exact && all->values.size() == one.values.size()) {
      for (size_t i = 0; i < one.values.size(); ++i)
        all->values[i] = Join(all->values[i], one.values[i]);
    } else {
      all->values.insert(all->values.end(), one.values.begin(), one.values.end());
      all->exact = false;
    }
  }
  return all.value_or(Elements());
}

Value Interpreter::Collect(Container::Type type, const Elements& elements) {
  if (elements.values.size() > kMaxItems) {
    Stop(Fault::kOverLimit, "it builds a container with more than the limit of 1,048,576 items",
         here);
  }
  return NewContainer(type, elements.values, elements.exact);
}

}  // namespace scrutineer::analysis
