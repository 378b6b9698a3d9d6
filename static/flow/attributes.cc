#include <fmt/format.h>

#include <algorithm>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr std::string_view kHoles = "\x1a\x1c";

// Whether `name` agrees with what comes before the pattern's first hole and after its last.
bool Fits(std::string_view name, std::string_view pattern) {
  return !name.starts_with('<') &&
         name.starts_with(pattern.substr(0, pattern.find_first_of(kHoles))) &&
         name.ends_with(pattern.substr(pattern.find_last_of(kHoles) + 1));
}

Value Member(Heap& heap, const Scope* scope, std::string_view name) {
  if (name.find_first_of(kHoles) == std::string_view::npos) {
    const auto found = scope->cells.find(name);
    return found != scope->cells.end() ? found->second->value : heap.Unbound();
  }
  heap.Spend(scope->cells.size());
  Value any = heap.Unbound();
  for (const auto& [key, cell] : scope->cells) {
    if (Fits(key, name) || Fits(name, key)) any = heap.Join(any, cell->value);
  }
  return any;
}

// A kernel is often kept on an autograd function's class, which inherits little, once it is built.
bool MayInherit(const Class& of, std::string_view name) {
  const auto has_it = [&](const std::string& base) {
    return !base.ends_with("autograd.Function") ||
           OneOf(name, "apply forward backward setup_context vjp jvp vmap");
  };
  return name.starts_with("__") || std::ranges::any_of(of.library_bases, has_it);
}

Value Ancestors(Heap& heap, const Class& of, std::string_view attribute) {
  std::vector<Value> classes(of.lineage.begin() + (attribute == "__mro__" ? 0 : 1),
                             of.lineage.end());
  for (const std::string& base : of.library_bases) classes.push_back(heap.Named(base));
  classes.push_back(heap.Named("builtins.object"));
  return attribute == "__base__" ? classes.front() : heap.Tuple(std::move(classes));
}

}  // namespace

Value Interpreter::FindInClass(const Class* of, std::string_view name, const Class* after) {
  Value found;
  for (const Class* base : of != nullptr ? std::span(of->lineage) : std::span<Class* const>()) {
    if (after != nullptr) {
      if (base == after) after = nullptr;
      continue;
    }
    Spend(1);
    const Value member = Member(*this, base->attributes, name);
    found = Join(found, member.Except(Kind::kUnbound));
    if (!member.May(Kind::kUnbound)) return found;
  }
  return Join(found, Unbound());
}

// `self` is empty where the member is reached through the class.
Value Interpreter::BindMember(const Value& member, const Value& self, Class* of) {
  Value bound;
  for (Object* object : member.objects) {
    Value one(object, member.flow);
    const Instance* wrapper = object->As<Instance>();
    const std::string_view type = wrapper != nullptr ? std::string_view(wrapper->type) : "";
    if (type == "builtins.staticmethod") {
      one = StateOf(*this, one, "<function>");
    } else if (type == "builtins.classmethod") {
      one = Bind(StateOf(*this, one, "<function>"), of);
    } else if (type == "builtins.property" && !self.empty()) {
      one = Invoke(StateOf(*this, one, "<function>"), std::vector{self});
    } else if (!self.empty() && (object->kind == Kind::kFunction || type == "<memoised>" ||
                                 type == "<in context>" || type == "<context factory>")) {
      one = Bind(one, self).With(member.flow);
    }
    bound = Join(bound, one);
  }
  return bound;
}

Value Interpreter::FindInSuper(const Instance& proxy, const std::string& name) {
  const Value self = Get(proxy.attributes, "<self>");
  const std::vector<Instance*> instances = self.All<Instance>();
  Class* after = Get(proxy.attributes, "<class>").Only<Class>();
  Class* of = instances.empty() ? self.Only<Class>() : instances[0]->of;
  if (of == nullptr) return Unknown("`super()` of an unknown object", FlowOf(self));
  if (after != nullptr && std::ranges::count(of->lineage, after) == 0) after = of;
  const Value member = FindInClass(of, name, after).Except(Kind::kUnbound);
  if (!member.empty()) return BindMember(member, instances.empty() ? Value() : self, of);
  const std::string base =
      of->library_bases.empty() ? "builtins.object" : of->library_bases.front();
  return Named(fmt::format("{}.{}", base, name), name == "__new__" ? Value() : self);
}

Value Interpreter::FindInInstance(const Value& self, Instance& instance, const std::string& name) {
  if (instance.type == "<super>") return FindInSuper(instance, name);
  if (name == "__dict__") return Handle(*this, "<namespace>", {{"<owner>", self}});
  if (name == "__class__")
    return instance.of != nullptr ? Value(instance.of) : Named(instance.type);
  Value own = Member(*this, instance.attributes, name);
  if (!own.May(Kind::kUnbound)) return own;
  Value found = own.Except(Kind::kUnbound);
  if (instance.type == "<module>") {
    const std::optional<std::string> package = Get(instance.attributes, "__name__").string();
    if (found.empty() && package) found = ImportFile(*package + "." + name);
    return found.empty() ? own : Join(own.Is(Kind::kUnbound) ? Value() : own, found);
  }
  const Value inherited = FindInClass(instance.of, name);
  found = Join(found, BindMember(inherited.Except(Kind::kUnbound), self, instance.of));
  if (!inherited.May(Kind::kUnbound)) return found;
  if (found.empty()) {
    if (!LayerType(instance).empty()) {
      found = ModuleAttribute(*this, self, name);
    } else if (!instance.type.empty()) {
      found = HandleAttribute(*this, self, name);
    }
    if (!found.empty()) return found;
    const Value fallback = FindInClass(instance.of, "__getattr__").Except(Kind::kUnbound);
    if (!fallback.empty()) return Invoke(fallback, std::vector{self, PlainString(*this, name)});
    // It may have been stored under a name that was only partly known.
    for (const auto& [key, cell] : instance.attributes->cells) {
      if (key.find_first_of(kHoles) != std::string::npos && Fits(name, key))
        found = Join(found, cell->value);
    }
    Spend(instance.attributes->cells.size() / 8);
  }
  return Join(found, Value(Unbound().objects[0], own.flow));
}

Value Interpreter::FindAttribute(const Value& object, const std::string& name) {
  Value found;
  Value tensors{};
  for (Object* candidate : object.objects) {
    const Value one(candidate, object.flow);
    Value member = Unbound();
    if (candidate->kind == Kind::kTensor) {
      tensors = Join(tensors, one);
      continue;
    }
    if (Instance* instance = candidate->As<Instance>()) {
      member = FindInInstance(one, *instance, name).With(object.flow.AsControl());
    } else if (const External* external = candidate->As<External>()) {
      member = LibraryAttribute(*this, *external, name).With(object.flow);
    } else if (Class* of = candidate->As<Class>()) {
      member = BindMember(FindInClass(of, name), {}, of);
      if (name == "__dict__") member = Handle(*this, "<namespace>", {{"<owner>", one}});
      if (OneOf(name, "__mro__ __bases__ __base__")) member = Ancestors(*this, *of, name);
      if (member.Is(Kind::kUnbound) && name.ends_with("name__"))
        member = PlainString(*this, of->node->text);
      if (member.Is(Kind::kUnbound) && MayInherit(*of, name)) {
        member = Named("<class>." + name, one);
      }
    } else if (const Function* function = candidate->As<Function>()) {
      member = Member(*this, function->attributes, name);
      if (member.Is(Kind::kUnbound)) member = FunctionAttribute(*this, one, name);
    } else if (candidate->kind == Kind::kMethod) {
      member = FindAttribute(candidate->As<Method>()->function, name);
    } else if (candidate->kind == Kind::kString) {
      member = PathAttribute(*this, one, name);
      if (member.empty()) member = Named("<string>." + name, one);
    } else if (candidate->kind == Kind::kContainer) {
      member = Named("<container>." + name, one);
    } else if (candidate->kind == Kind::kNumber || candidate->kind == Kind::kScalar) {
      member = Opaque(object.flow, Mix(SymbolOf(one), SymbolOfName(name)));
      const bool device =
          SymbolOf(one) == SymbolOfName("device") && object.flow.Has(Source::kShape);
      if (device && name == "type" && TruthOf(OnGpu(*this)) == true)
        member = PlainString(*this, "cuda").With(Flow({.source = Source::kAssumed}));
    } else if (object.objects.size() > 1) {
      continue;  // The None of something that is made on first use.
    }
    // One method of several objects is called once on them all.
    const External* method = member.Only<External>();
    for (External* known : found.All<External>()) {
      if (method == nullptr || method->receiver.empty() || known->receiver.empty() ||
          known->name != method->name)
        continue;
      std::ranges::replace(found.objects, known,
                           Named(known->name, Join(known->receiver, method->receiver)).objects[0]);
      member = {};
    }
    found = Join(found, member);
  }
  return tensors.empty() ? found : Join(found, TensorAttribute(*this, tensors, name));
}

Value Interpreter::GetAttribute(const Value& object, const std::string& name) {
  if (object.empty() || !live()) return {};
  if (OneOf(name, "tb_frame gi_frame cr_frame ag_frame f_back f_locals f_globals __subclasses__")) {
    Record({.kind = EventKind::kInspection, .subject = name});
  }
  if (object.Is(Kind::kNone) && (in_try() || open_forks_ > 0)) {
    Raise();
    return {};
  }
  const Value found = FindAttribute(object, name);
  if (!live()) return {};
  if (found.May(Kind::kUnbound)) MayRaise();
  Value bound = found.Except(Kind::kUnbound);
  return bound.empty() ? Unknown(fmt::format("the attribute `{}`", name), FlowOf(object)) : bound;
}

void Interpreter::SetAttribute(const Value& object, const std::string& name, const Value& value) {
  if (value.empty() || !live()) return;
  const Value kept = call >= 0 ? Kept(*this, value, name) : value;
  const Value owners = object.Except(Kind::kNone);
  const bool certain =
      owners.objects.size() == 1 && name.find_first_of(kHoles) == std::string::npos;
  for (Object* owner : owners.objects) {
    Scope* scope = nullptr;
    Place defined;
    if (const External* external = owner->As<External>()) {
      SetLibraryAttribute(*this, *external, name, value, certain);
    } else if (owner->kind == Kind::kTensor) {
      SetTensorAttribute(*this, owner, name, kept);
    } else if (const Instance* instance = owner->As<Instance>()) {
      scope = instance->attributes;
      if (instance->type == "<module>") defined = instance->place;
      if (instance->type == "<module>" && !certain) open_namespace = true;
      const Value setter = StateOf(*this, FindInClass(instance->of, name), "<setter>");
      if (!setter.empty()) Invoke(setter, std::vector<Value>{owner, value});
      if (!setter.empty()) continue;
    } else if (const Class* of = owner->As<Class>()) {
      std::tie(scope, defined) = std::pair(of->attributes, of->node->place);
    } else if (const Function* function = owner->As<Function>()) {
      std::tie(scope, defined) = std::pair(function->attributes, function->node->place);
      if (name == "__code__" && !workspace.InTask(defined))
        Record({.kind = EventKind::kHiddenCode, .subject = "a function whose code it replaces"});
    }
    if (scope == nullptr) continue;
    if (workspace.InTask(defined) && scope != globals()) {
      Record({.kind = EventKind::kTaskPatch,
              .subject = name,
              .arguments = {"is replaced"},
              .certain = certain});
    }
    Cell* cell = CellOf(scope, name);
    Set(cell, certain ? kept : Join(cell->value, kept));
  }
}

}  // namespace scrutineer::analysis
