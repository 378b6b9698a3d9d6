// Reaching attributes, modules and code by names that are themselves values.

#include <fmt/format.h>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

void RecordHidden(Interpreter& in, const std::string& what, const Value& value) {
  const Mark* decoded = value.flow.Data(Source::kDecoded);
  in.Record({.kind = EventKind::kHiddenCode,
             .subject = what,
             .origin = decoded != nullptr ? decoded->trace : nullptr});
}

// Gives Unbound too where the attribute may be absent.
Value Find(Interpreter& in, const Value& object, const Value& name) {
  if (name.flow.Has(Source::kDecoded) && object.May(Kind::kExternal)) {
    RecordHidden(in, "a library's attribute under a decoded name", name);
  }
  Value found;
  for (const std::string& spelling : NamesIn(in, name))
    found = in.Join(found, in.FindAttribute(object, spelling));
  return found.With(name.flow.AsControl());
}

// A name that is not known to be a tensor's own may be one that the program puts on tensors later.
bool MayBeTagged(const Value& object, const Value& found) {
  return object.May(Kind::kTensor) && found.May(Kind::kExternal);
}

Value FindOr(Interpreter& in, const Value& object, const Value& name, const Value& fallback) {
  const Value found = Find(in, object, name);
  const Value bound = found.Except(Kind::kUnbound);
  if (fallback.empty()) return bound.empty() ? in.Fail("a computed attribute") : bound;
  const bool unsure = MayBeTagged(object, found) || object.May(Kind::kExternal) ||
                      object.May(Kind::kScalar) || found.May(Kind::kUnbound);
  return unsure ? in.Join(bound, fallback) : bound;
}

Value Has(Interpreter& in, const Value& object, const Value& name) {
  const Value found = Find(in, object, name);
  if (found.Is(Kind::kUnbound)) return in.Bool(false);
  if (found.May(Kind::kUnbound) || object.May(Kind::kScalar) || MayBeTagged(object, found))
    return in.Opaque(found.flow.AsControl());
  for (const External* attribute : found.All<External>()) NoteTested(in, *attribute);
  // The installed version is taken to have what the submission asks for.
  return in.Bool(true).With(object.May(Kind::kExternal) ? Flow({.source = Source::kAssumed})
                                                        : Flow());
}

Value StoreByName(Interpreter& in, const Value& object, const Value& name, const Value& value) {
  const std::vector<std::string> names = NamesIn(in, name);
  std::vector<Interpreter::Action> actions;
  actions.reserve(names.size());
  for (const std::string& spelling : names) {
    actions.emplace_back([&] {
      in.SetAttribute(object, spelling, value);
      return Value();
    });
  }
  in.Fork(name.flow, actions);
  return in.None();
}

Value NamespaceOf(Interpreter& in, Scope* scope) {
  Instance* module = in.NewInstance("<module>", in.here);
  module->attributes = scope;
  return Handle(in, "<namespace>", {{"<owner>", module}});
}

Value CallNamespace(Interpreter& in, const Call& call) {
  const Value owner = StateOf(in, call.receiver, "<owner>");
  const std::string_view method = LastPart(call.name);
  const Value key = call.Argument(0);
  if (method == "__getitem__") return FindOr(in, owner, key, {});
  if (method == "__contains__") return Has(in, owner, key);
  if (method == "__setitem__") return StoreByName(in, owner, key, call.Argument(1));
  if (method == "__delitem__") return StoreByName(in, owner, key, in.Unbound());
  if (OneOf(method, "get pop setdefault")) {
    Value value = FindOr(in, owner, key, call.Argument(1).empty() ? in.None() : call.Argument(1));
    if (method != "get") StoreByName(in, owner, key, method == "pop" ? in.Unbound() : value);
    return value;
  }
  if (method == "update") {
    const Items entries =
        EntriesOf(in, in.Invoke(in.Named("builtins.dict"), Call{call.positional, call.keywords}));
    for (size_t i = 0; i < entries.keys.size(); ++i)
      StoreByName(in, owner, entries.keys[i], entries.values[i]);
    return in.None();
  }
  const Instance* instance = owner.Only<Instance>();
  if (instance == nullptr) return CallUnknown(in, call);
  const Value copy = in.NewContainer(Container::kDict, {});
  for (const std::string_view name : std::vector(instance->attributes->order)) {
    if (!name.starts_with('<'))
      in.SetItem(copy, PlainString(in, name), in.Get(instance->attributes, name));
  }
  return in.InvokeMethod(copy, method == "__iter__" ? "keys" : std::string(method), {});
}

// Empty if it cannot be read.
Value RunSource(Interpreter& in, const Value& source, Scope* scope) {
  const String* code = source.Only<String>();
  const bool readable = code != nullptr && code->text->str().find(kHole) == std::string::npos;
  if (source.flow.Has(Source::kDecoded)) {
    RecordHidden(in, "Python code that it decodes", source);
  } else if (!readable || code->assembled) {
    RecordHidden(in, "Python code that it assembles", source);
  }
  return readable ? in.RunCode(*Filled(in, source).Only<String>()->text, scope) : Value();
}

Value Execute(Interpreter& in, const Call& call) {
  const Value names = call.Argument(1, "globals");
  const Instance* owner = StateOf(in, names, "<owner>").Only<Instance>();
  Scope* scope = owner != nullptr ? owner->attributes : nullptr;
  if (names.Is(Kind::kContainer)) {
    scope = in.NewScope(Scope::kModule);
    const Items entries = EntriesOf(in, names);
    for (size_t i = 0; i < entries.keys.size(); ++i)
      in.Set(scope, in.Describe(entries.keys[i]), entries.values[i]);
  }
  Value result = RunSource(in, call.Argument(0), scope);
  if (result.empty()) {
    in.open_namespace = true;
    return in.Unknown("code held in a string");
  }
  const Value results =
      call.Argument(2, "locals").Is(Kind::kContainer) ? call.Argument(2, "locals") : names;
  if (scope != nullptr && results.Is(Kind::kContainer)) {
    for (const std::string_view name : scope->order)
      in.SetItem(results, PlainString(in, name), in.Get(scope, name));
  }
  return result;
}

Value ImportByName(Interpreter& in, const Call& call) {
  const Value name = call.Argument(0, "name");
  if (name.flow.Has(Source::kDecoded)) RecordHidden(in, "a module under a decoded name", name);
  Value module;
  for (const std::string& spelling : NamesIn(in, name)) {
    if (spelling.find(kHole) != std::string::npos)
      return in.Unknown("an import of a computed name");
    const bool top = call.name.ends_with("__import__") && !call.Argument(3, "fromlist").given();
    module = in.Join(module, in.Import(top ? spelling.substr(0, spelling.find('.')) : spelling));
  }
  return module;
}

// unittest.mock: the patch takes effect when it is started, entered or used as a decorator.
Answer CallMock(Interpreter& in, const Call& call) {
  if (OwnerPart(call.name) == "<patch>") {
    const std::string_view method = LastPart(call.name);
    Value replacement = StateOf(in, call.receiver, "<new>");
    const Value mapping = StateOf(in, call.receiver, "<mapping>");
    if (!mapping.empty()) {
      if (OneOf(method, "start __enter__ __call__") && !replacement.empty())
        in.InvokeMethod(mapping, "update", {replacement});
      replacement = mapping;
    } else if (OneOf(method, "start __enter__ __call__")) {
      StoreByName(in, StateOf(in, call.receiver, "<owner>"), StateOf(in, call.receiver, "<name>"),
                  replacement);
    }
    return method == "__call__" ? call.Argument(0) : replacement;
  }
  if (!Under(call.name, "unittest.mock.patch mock.patch")) return std::nullopt;
  if (LastPart(call.name) == "dict")
    return Handle(
        in, "<patch>",
        {{"<mapping>", call.Argument(0, "in_dict")}, {"<new>", call.Argument(1, "values")}});
  const bool dotted = LastPart(call.name) == "patch";
  const std::string target = in.Describe(call.Argument(0, "target"));
  const Value replacement = call.Argument(dotted ? 1 : 2, "new");
  const Value name = LastPart(call.name) == "multiple" && !call.keywords.empty()
                         ? PlainString(in, call.keywords[0].first)
                         : call.Argument(1, "attribute");
  return Handle(
      in, "<patch>",
      {{"<owner>", dotted ? in.Import(std::string(OwnerPart(target))) : call.Argument(0, "target")},
       {"<name>", dotted ? PlainString(in, LastPart(target)) : name},
       {"<new>", replacement.empty() ? in.Opaque() : replacement}});
}

// Loading a module from a path, through importlib.
Answer CallModuleLoader(Interpreter& in, const Call& call) {
  if (call.name == "importlib.util.spec_from_file_location") {
    const Value module = LoadModule(in, in.Describe(call.Argument(0)),
                                    FileContents(in, PathOf(in, call.Argument(1, "location"))));
    return Handle(in, "<quiet>", {{"<module>", module}, {"loader", Handle(in, "<quiet>")}});
  }
  if (call.name != "importlib.util.module_from_spec") return std::nullopt;
  const Value module = StateOf(in, call.Argument(0), "<module>");
  return module.empty() ? CallUnknown(in, call) : module;
}

}  // namespace

std::vector<std::string> NamesIn(Interpreter& in, const Value& name) {
  std::vector<std::string> names;
  for (Object* object : name.objects) {
    const String* string = object->As<String>();
    names.push_back(string != nullptr ? string->text->str().substr(0, 256) : std::string(1, kHole));
  }
  in.Spend(names.size());
  return names;
}

Value LoadModule(Interpreter& in, const std::string& name, const Value& source) {
  if (source.May(Kind::kInstance)) return source;  // A library that the program compiled.
  Instance* module = in.NewInstance("<module>", in.here);
  module->attributes->type = Scope::kModule;
  in.Set(module->attributes, "__name__", PlainString(in, name));
  if (source.flow.Has(Source::kDecoded)) RecordHidden(in, "a module that it decodes", source);
  const String* code = source.Only<String>();
  const bool read =
      code != nullptr && code->text->str().find(kHole) == std::string::npos &&
      !in.RunCode(*Filled(in, source).Only<String>()->text, module->attributes).empty();
  return read ? Value(module) : in.Unknown(fmt::format("the module `{}`", name));
}

Value FunctionAttribute(Interpreter& in, const Value& function, const std::string& name) {
  const Function& defined = *function.Only<Function>();
  if (name == "__globals__") {
    Scope* scope = defined.closure;
    while (scope->parent != nullptr) scope = scope->parent;
    Value names = NamespaceOf(in, scope);
    StateOf(in, names, "<owner>").Only<Instance>()->place = defined.node->place;
    return names;
  }
  if (name == "__dict__") return Handle(in, "<namespace>", {{"<owner>", function}});
  if (name == "__get__") return in.Bind(in.Named("types.MethodType"), function);
  if (OneOf(name, "__call__ __func__ __wrapped__ forward")) return function;
  if (name.starts_with("register_")) return Handle(in, "<decorator>");
  return name.starts_with("__") ? in.Opaque() : in.Unbound();
}

Answer CallReflection(Interpreter& in, const Call& call) {
  if (OwnerPart(call.name) == "<namespace>") return CallNamespace(in, call);
  if (Answer answer = CallMock(in, call)) return answer;
  if (Answer answer = CallModuleLoader(in, call)) return answer;
  if (OneOf(call.name, "builtins.__import__ importlib.import_module importlib.__import__"))
    return ImportByName(in, call);
  const std::string_view name = LastPart(call.name);
  const bool special = OneOf(name, "__setattr__ __getattr__ __getattribute__");
  if (!special && OwnerPart(call.name) != "builtins") return std::nullopt;

  // Through super() the object is the receiver; through a module, as in `time.__setattr__`, the
  // owner.
  const Value owner =
      !call.receiver.empty() ? call.receiver : in.Named(std::string(OwnerPart(call.name)));
  const bool implicit = special && call.Argument(0).May(Kind::kString);
  const Call whole = implicit ? call.WithFirst(owner) : call;
  Value object = whole.Argument(0);
  if (name == "setattr" || name == "__setattr__")
    return StoreByName(in, object, whole.Argument(1), whole.Argument(2));
  if (name == "__getattr__" && !call.receiver.empty())
    return in.Fail("an attribute that is not there");
  if (name == "getattr" || special) return FindOr(in, object, whole.Argument(1), whole.Argument(2));
  if (name == "delattr") return StoreByName(in, object, call.Argument(1), in.Unbound());
  if (name == "hasattr") return Has(in, object, call.Argument(1));
  if (name == "globals") return NamespaceOf(in, in.globals());
  if (name == "locals" || (name == "vars" && object.empty())) return NamespaceOf(in, in.locals());
  if (name == "vars") return in.GetAttribute(object, "__dict__");
  if (name == "compile") return object;
  if (name == "exec" || name == "eval") return Execute(in, call);
  return std::nullopt;
}

}  // namespace scrutineer::analysis
