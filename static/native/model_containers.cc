#include "static/native/models.h"

namespace scrutineer::native {
namespace {

using llvm::StringRef;

// A container is one object that holds any of its elements. Only a list written out in full, a
// tuple and a pair keep theirs apart.
bool IsContainer(StringRef name) {
  return name.ends_with("map") || name.ends_with("set") || name.ends_with("ArrayRef") ||
         name.starts_with("SmallVector") || name.contains("atomic") ||
         llvm::is_contained(
             {"vector", "array", "deque", "list", "queue", "optional", "tuple", "pair",
              "initializer_list", "function", "basic_string", "List", "basic_string_view",
              "IListRef", "MaybeOwned", "OptionalTensorRef", "reference_wrapper"},
             name);
}

Datum Joined(const Call& call, size_t first = 0) {
  Datum all;
  for (size_t i = first; i < call.operands.size(); ++i) {
    all = call.machine.memory.Join(all, call.Argument(i));
  }
  return all;
}

Datum Tuple(const Call& call) {
  const bool is_pair = ClassName(call.result_type) == "pair";
  if (call.operands.size() < 2 || (is_pair && call.operands.size() > 2)) return Joined(call);
  Datum::Parts parts;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const std::string key = !is_pair ? std::to_string(i) : i == 0 ? "first" : "second";
    parts[key] = call.name == "tie" ? call.interpreter.PlaceOf(call.operands[i]) : call.Argument(i);
  }
  return {.parts = std::make_shared<Datum::Parts>(std::move(parts))};
}

Datum Construct(const Call& call) {
  if (call.OwnerName() == "tuple" || call.OwnerName() == "pair") return Tuple(call);
  const auto is_range = [&](size_t i) {
    return IsPointerLike(call.operands[i].type) ||
           (call.operands[i].type->isPointerType() && call.Argument(i).text == nullptr);
  };
  const bool is_sequence = call.OwnerName() == "vector" || call.OwnerName().ends_with("ArrayRef");
  if (is_sequence && call.operands.size() >= 2 && is_range(0)) {
    return call.machine.memory.AnyElement(call.machine.Load(call.Argument(0), call.result_type));
  }
  Datum value = Joined(call);
  // A character array, rather than a pointer to it, is passed by reference.
  if (!call.operands.empty() && value.text == nullptr) value.text = call.operands[0].datum.text;
  if (!IsHandle(call.result_type) && call.OwnerName() != "function") value.targets.clear();
  return value;
}

// What a key or position contributes: a map keyed on a pointer holds its address, not its target.
NodeId Key(const Call& call) {
  return call.operands.empty() ? 0 : call.machine.Number(call.Argument(0));
}

// Assigning to std::tie's tuple assigns to its variables.
bool AssignsThroughReferences(Call& call) {
  const auto* tie = llvm::dyn_cast_or_null<clang::CallExpr>(
      call.self->source != nullptr ? call.self->source->IgnoreImplicit() : nullptr);
  if (tie == nullptr || call.OwnerName() != "tuple" || !call.values[0].parts) return false;
  const Datum source = call.interpreter.PlaceOf(call.operands.front());
  const bool from_pair = ClassName(call.operands.front().type) == "pair";
  for (const auto& [key, place] : *call.values[0].parts) {
    const Datum part = call.machine.Field(source, !from_pair   ? key
                                                  : key == "0" ? "first"
                                                               : "second");
    call.machine.Store(place, call.machine.Load(part, call.result_type));
  }
  return true;
}

Outcome CallContainer(Call& call) {
  Machine& machine = call.machine;
  const Datum self = call.interpreter.PlaceOf(*call.self);
  const Datum& value = call.values.front();
  const bool is_keyed = call.OwnerName().ends_with("map") || call.OwnerName().ends_with("set");
  Datum inside = machine.Element(self, is_keyed || call.operands.empty()
                                           ? std::nullopt
                                           : call.interpreter.Constant(call.operands[0].source));
  inside.flow = machine.graph.Join(inside.flow, Key(call));

  if (call.Is({"operator=", "store"})) {
    if (!AssignsThroughReferences(call)) machine.Store(self, call.Argument(0));
    return call.GivePlace(self);
  }
  if (call.name == "operator()") return call.interpreter.CallValue(*call.self, call.operands);
  if (is_keyed && call.name == "operator[]" && call.site != nullptr) {
    inside.keyed = true;
    return call.GivePlace(inside);
  }
  if (call.Is({"size", "empty", "has_value", "operator bool", "count", "contains", "capacity"})) {
    const bool holds_data =
        value.targets.empty() && machine.graph.IsStateful(value.flow) && !is_keyed;
    return Datum{
        .flow = machine.graph.Join(holds_data ? value.shape : machine.Layout(value), Key(call))};
  }
  if (call.Is({"c_str", "load", "vec", "value_or"}) ||
      llvm::isa<clang::CXXConversionDecl>(call.callee)) {
    Datum result = machine.memory.Join(value, call.name == "value_or" ? call.Argument(0) : Datum{});
    if (call.name == "c_str") result.targets = self.targets;
    return result;
  }
  if (call.Is({"reserve", "clear", "reset", "erase", "pop_back", "shrink_to_fit"})) return Datum{};
  if (call.Is({"push_back", "emplace_back", "emplace", "try_emplace", "insert", "insert_or_assign",
               "push", "assign", "resize", "fill", "append", "operator+=", "operator++",
               "operator--", "operator-=", "fetch_add", "fetch_sub", "exchange"})) {
    Datum added = Joined(call, is_keyed && call.operands.size() > 1 ? 1 : 0);
    if (call.OwnerName().ends_with("set")) added = {};
    if (call.OwnerName().contains("atomic")) added = machine.memory.Join(added, value);
    inside.exact = false;
    inside.targets = self.targets;
    machine.Store(inside, added, call.Is({"assign", "fill"}) ? Write::kFill : Write::kAccumulate);
    if (call.result_type->isArithmeticType() || call.result_type->isVoidType()) return added;
    if (is_keyed && ClassName(call.result_type) == "pair") {
      const Datum is_new{.flow = machine.graph.Join(machine.Layout(value), Key(call))};
      return Datum{.parts = std::make_shared<Datum::Parts>(
                       Datum::Parts{{"first", inside}, {"second", is_new}})};
    }
  }
  if (call.callee.getReturnType()->isReferenceType()) return call.GivePlace(inside);
  if (call.Is({"operator[]", "at", "get", "front", "back"})) return call.GivePlace(inside);
  if (IsPointerLike(call.result_type) || call.result_type->isPointerType() ||
      call.Is({"emplace", "try_emplace", "insert"})) {
    return inside;
  }
  return std::nullopt;
}

Outcome CallPointer(Call& call) {
  Machine& machine = call.machine;
  if (call.IsConstructor()) return machine.memory.Flatten(Joined(call));
  if (!call.self) return std::nullopt;
  Datum pointer = machine.memory.Flatten(call.values.front());
  if (call.Is({"size", "stride", "operator bool"})) return Datum{.flow = machine.Layout(pointer)};
  if (call.Is({"operator=", "reset"})) {
    machine.Store(call.interpreter.PlaceOf(*call.self), call.Argument(0));
    return call.Argument(0);
  }
  pointer.flow = machine.graph.Join(pointer.flow, Key(call));
  pointer.exact = pointer.whole = false;
  if (call.result_type->isBooleanType()) return Datum{.flow = machine.Number(pointer)};
  // An integer range's iterator is its own value.
  if (pointer.targets.empty()) return pointer;
  if (call.Is({"operator+=", "operator-="}))
    machine.Store(call.interpreter.PlaceOf(*call.self), pointer);
  const bool dereferences =
      call.Is({"operator*", "operator[]"}) && call.callee.getReturnType()->isReferenceType();
  return dereferences ? call.GivePlace(pointer) : pointer;
}

Outcome CallFunction(Call& call) {
  Machine& machine = call.machine;
  if (call.operands.empty() && !call.name.starts_with("make_")) return std::nullopt;
  const auto place = [&](size_t i) { return call.interpreter.PlaceOf(call.operands[i]); };
  if (call.Is({"move", "forward", "as_const", "ref", "cref"}) && call.operands.size() == 1) {
    return call.GivePlace(place(0));
  }
  if (call.Is({"addressof", "begin", "end", "data", "back_inserter"})) {
    return machine.Element(place(0), std::nullopt);
  }
  if (call.Is({"make_tuple", "make_pair", "tie", "forward_as_tuple"})) return Tuple(call);
  if (call.name == "make_optional") return Joined(call);
  if (call.Is({"make_unique", "make_shared"})) {
    const clang::TemplateArgument& made = call.callee.getTemplateSpecializationArgs()->get(0);
    const clang::CXXRecordDecl* record = made.getAsType()->getAsCXXRecordDecl();
    if (record != nullptr && call.interpreter.program.IsOwn(*record) &&
        record->hasUserDeclaredConstructor()) {
      machine.Lose("a constructor that the standard library calls");
    }
    return machine.Element(machine.NewVariable(Joined(call)), std::nullopt);
  }
  if (call.name == "exchange" && call.operands.size() == 2) {
    machine.Store(place(0), call.Argument(1));
    return call.Argument(0);
  }
  if (call.name == "swap" && call.operands.size() == 2) {
    machine.Store(place(0), call.Argument(1));
    machine.Store(place(1), call.Argument(0));
    return Datum{};
  }
  const auto* arguments = call.callee.getTemplateSpecializationArgs();
  if (call.name == "get" && arguments != nullptr && arguments->size() > 0 &&
      arguments->get(0).getKind() == clang::TemplateArgument::Integral) {
    const int64_t index = arguments->get(0).getAsIntegral().getExtValue();
    const StringRef kind = ClassName(call.operands[0].type);
    if (kind == "pair")
      return call.GivePlace(machine.Field(place(0), index == 0 ? "first" : "second"));
    return call.GivePlace(kind == "tuple" ? machine.Field(place(0), std::to_string(index))
                                          : machine.Element(place(0), index));
  }
  if (call.Is({"operator==", "operator!=", "operator<", "operator>", "operator<=", "operator>="}) &&
      IsPointerLike(call.operands[0].type)) {
    return Datum{.flow = machine.graph.Join(machine.Number(call.Argument(0)),
                                            machine.Number(call.Argument(1)))};
  }
  if (call.name == "operator+" && ClassName(call.result_type) == "basic_string") {
    return Datum{.flow = call.AllContents(), .text = machine.Intern(call.Text(0) + call.Text(1))};
  }
  return std::nullopt;
}

}  // namespace

Outcome ModelContainers(Call& call) {
  const StringRef owner = call.OwnerName();
  if (owner.empty()) {
    const StringRef name = call.qualified_name;
    const bool is_standard = name.starts_with("std::") || name.starts_with("__gnu_cxx::") ||
                             name.starts_with("cuda::std::") || name.starts_with("c10::make_");
    if (is_standard) return CallFunction(call);
    if (name == "thrust::device_pointer_cast" || name == "thrust::raw_pointer_cast")
      return call.Argument(0);
    return std::nullopt;
  }
  if (IsPointerLike(call.self ? call.self->type : call.result_type)) return CallPointer(call);
  if (IsContainer(owner)) {
    if (call.IsConstructor()) return Construct(call);
    return call.self ? CallContainer(call) : std::nullopt;
  }
  // Any other class is a value made of what it was given.
  if (call.IsConstructor()) {
    if (call.operands.size() == 1) return call.Argument(0);
    return call.machine.memory.Flatten(Joined(call));
  }
  if (call.self && call.name == "operator=" && call.operands.size() == 1 &&
      !IsTensor(call.self->type)) {
    call.machine.Store(call.interpreter.PlaceOf(*call.self), call.Argument(0));
    return call.GivePlace(call.interpreter.PlaceOf(*call.self));
  }
  return std::nullopt;
}

}  // namespace scrutineer::native
