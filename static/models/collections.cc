#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

void Update(Interpreter& in, const Value& dictionary, const Call& call) {
  const Value source = call.Argument(0);
  const Container* pairs = source.Only<Container>();
  if (pairs != nullptr && pairs->type != Container::kDict) {
    for (const Value& pair : in.Iterate(source).values) {
      in.SetItem(dictionary, in.GetItem(pair, in.Int(0)), in.GetItem(pair, in.Int(1)));
    }
  } else if (source.given()) {
    const Items entries = EntriesOf(in, source);
    for (size_t i = 0; i < entries.keys.size(); ++i)
      in.SetItem(dictionary, entries.keys[i], entries.values[i]);
  }
  for (const auto& [key, value] : call.keywords)
    in.SetItem(dictionary, PlainString(in, key), value);
}

Value Remove(Interpreter& in, Container& container, const Value& key) {
  Items items = in.ItemsOf(container);
  const auto length = std::ssize(items.values);
  std::optional<int64_t> position;
  if (container.type == Container::kDict) {
    const auto same = std::ranges::find_if(
        items.keys, [&](const Value& known) { return in.Equal(known, key) == true; });
    if (same != items.keys.end()) position = same - items.keys.begin();
  } else if (const auto index = key.integer(); index && *index >= -length && *index < length) {
    position = (*index + length) % length;
  }
  Value removed = in.AnyOf(items.values);
  items.exact &= position.has_value() || length == 0;
  if (items.exact && position) {
    removed = items.values[*position];
    items.values.erase(items.values.begin() + *position);
    if (!items.keys.empty()) items.keys.erase(items.keys.begin() + *position);
  }
  in.SetItems(container, std::move(items));
  return removed;
}

Answer CallDictionaryMethod(Interpreter& in, Container& dictionary, std::string_view method,
                            const Call& call) {
  const Items& items = in.ItemsOf(dictionary);
  const Value key = call.Argument(0);
  if (OneOf(method, "get setdefault pop") && !key.empty()) {
    const Value found = in.LookUp(dictionary, key);
    const Value fallback = call.Argument(1).empty() ? in.None() : call.Argument(1);
    Value result =
        found.May(Kind::kUnbound) ? in.Join(found.Except(Kind::kUnbound), fallback) : found;
    if (method == "setdefault") in.SetItem(&dictionary, key, result);
    if (method == "pop") Remove(in, dictionary, key);
    return result;
  }
  if (method == "keys") return in.NewContainer(Container::kList, items.keys, items.exact);
  if (method == "values") return in.NewContainer(Container::kList, items.values, items.exact);
  if (method == "items" || method == "popitem") {
    Elements pairs{.exact = items.exact};
    for (size_t i = 0; i < items.keys.size(); ++i)
      pairs.values.push_back(in.Tuple({items.keys[i], items.values[i]}));
    return method == "items" ? in.Collect(Container::kList, pairs)
                             : in.Join(in.AnyOf(pairs.values), in.None());
  }
  if (method != "update") return std::nullopt;
  Update(in, &dictionary, call);
  return in.None();
}

Value CallMethod(Interpreter& in, Container& container, std::string_view method, const Call& call) {
  if (container.type == Container::kDict) {
    if (Answer answer = CallDictionaryMethod(in, container, method, call))
      return *std::move(answer);
  }
  const Value first = call.Argument(0);
  if (OneOf(method, "append add")) {
    in.Append(container, {{first}});
  } else if (OneOf(method, "extend update")) {
    in.Append(container, in.Iterate(first));
  } else if (OneOf(method, "insert appendleft") && !call.positional.empty()) {
    in.Append(container, {{call.positional.back()}, false});
  } else if (OneOf(method, "sort reverse remove discard")) {
    Items items = in.ItemsOf(container);
    std::ranges::reverse(items.values);
    items.exact &= method == "reverse";
    in.SetItems(container, std::move(items));
  } else if (method == "clear") {
    in.SetItems(container, {});
  } else if (OneOf(method, "pop popleft __delitem__")) {
    const Value removed =
        Remove(in, container, !first.empty() ? first : in.Int(method == "pop" ? -1 : 0));
    return removed.empty() ? in.Fail("taking from an empty container") : removed;
  } else if (method == "copy") {
    Value copy = in.NewContainer(container.type, {});
    in.SetItems(*copy.Only<Container>(), in.ItemsOf(container));
    return copy;
  } else if (method == "__getitem__") {
    return in.GetItem(&container, first);
  } else if (method == "__setitem__") {
    in.SetItem(&container, first, call.Argument(1));
  } else {
    return OneOf(method, "index count numel move_to_end") ? Pure(in, call) : CallUnknown(in, call);
  }
  return in.None();
}

}  // namespace

Items EntriesOf(Interpreter& in, const Value& mapping) {
  Items entries;
  entries.exact = mapping.objects.size() == 1;
  for (Object* object : mapping.Except(Kind::kNone).objects) {
    const Container* dictionary = object->As<Container>();
    if (dictionary == nullptr || dictionary->type != Container::kDict) {
      entries.keys.push_back(in.Opaque());
      entries.values.push_back(in.Unknown("a mapping", in.FlowOf(mapping)));
      entries.exact = false;
      continue;
    }
    const Items& items = in.ItemsOf(*dictionary);
    in.Spend(items.keys.size());
    entries.keys.insert(entries.keys.end(), items.keys.begin(), items.keys.end());
    entries.values.insert(entries.values.end(), items.values.begin(), items.values.end());
    entries.exact &= items.exact;
  }
  return entries;
}

Answer CallCollection(Interpreter& in, const Call& call) {
  if (call.name.starts_with("<container>.")) {
    return in.ForEach(call.receiver, [&](const Value& one) {
      return CallMethod(in, *one.Only<Container>(), LastPart(call.name), call);
    });
  }
  if (OneOf(call.name,
            "builtins.dict collections.OrderedDict collections.defaultdict collections.Counter "
            "weakref.WeakKeyDictionary weakref.WeakValueDictionary "
            "torch.utils.weak.WeakTensorKeyDictionary torch.utils.weak.WeakIdKeyDictionary")) {
    Value dictionary = in.NewContainer(Container::kDict, {});
    const bool has_factory = call.name == "collections.defaultdict";
    if (has_factory) dictionary.Only<Container>()->factory = call.Argument(0);
    if (call.name == "collections.Counter")
      dictionary.Only<Container>()->factory = in.Named("builtins.int");
    Update(in, dictionary, has_factory ? call.WithoutFirst() : call);
    return dictionary;
  }
  if (OneOf(call.name, "types.SimpleNamespace threading.local argparse.Namespace")) {
    Instance* object = in.NewInstance("", in.here);
    for (const auto& [name, value] : call.keywords) in.Set(object->attributes, name, value);
    return Value(object);
  }
  if (call.name == "itertools.count") {
    const Flow count = in.Marked(Source::kCounter, "it counts up each time that it is read");
    return in.NewContainer(Container::kList, {in.Opaque(count)}, false);
  }
  if (call.name == "itertools.repeat")
    return in.Operate("Mult", in.Tuple({call.Argument(0)}),
                      call.Argument(1).empty() ? in.Opaque() : call.Argument(1));
  if (OneOf(call.name, "itertools.chain itertools.cycle itertools.islice")) {
    Elements all{.exact = call.name == "itertools.chain"};
    for (const Value& argument : all.exact ? call.Everything() : std::vector{call.Argument(0)}) {
      const Elements more = in.Iterate(argument);
      all.values.insert(all.values.end(), more.values.begin(), more.values.end());
      all.exact &= more.exact;
    }
    return in.Collect(Container::kList, all);
  }
  return std::nullopt;
}

}  // namespace scrutineer::analysis
