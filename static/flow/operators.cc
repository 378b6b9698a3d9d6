#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxCombinations = 8;
constexpr int64_t kMaxRepeatedItems = 1024;

std::optional<double> Fold(std::string_view op, double a, double b) {
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mult") return a * b;
  if (op == "Div") return a / b;
  if (op == "FloorDiv") return std::floor(a / b);
  if (op == "Mod") return a - b * std::floor(a / b);
  if (op == "Pow") return std::pow(a, b);
  if (op == "LShift") return a * std::exp2(b);
  if (op == "RShift") return std::floor(a / std::exp2(b));
  if (!(std::abs(a) < 1e18 && std::abs(b) < 1e18)) return std::nullopt;
  const auto left = static_cast<int64_t>(a);
  const auto right = static_cast<int64_t>(b);
  if (op == "BitAnd") return left & right;
  if (op == "BitOr") return left | right;
  if (op == "BitXor") return left ^ right;
  return std::nullopt;
}

bool HasPointer(const Value& value) {
  return std::ranges::any_of(value.All<Tensor>(), &Tensor::pointer);
}

bool HasData(const Value& value) { return value.May(Kind::kTensor) && !HasPointer(value); }

// What using the value as a number depends on.
Flow NumericFlow(Interpreter& in, const Value& value) {
  return HasPointer(value) ? IdentityOf(in, value) : in.FlowOf(value);
}

}  // namespace

std::string_view OperationName(std::string_view op) {
  static const std::map<std::string_view, std::string_view> kNames = {
      {"Add", "add"},
      {"Sub", "sub"},
      {"Mult", "mul"},
      {"Div", "div"},
      {"MatMult", "matmul"},
      {"Pow", "pow"},
      {"Mod", "remainder"},
      {"FloorDiv", "floor_divide"},
      {"BitAnd", "bitwise_and"},
      {"BitOr", "bitwise_or"},
      {"BitXor", "bitwise_xor"},
      {"LShift", "bitwise_left_shift"},
      {"RShift", "bitwise_right_shift"}};
  return kNames.at(op);
}

Value Interpreter::OperateOnce(std::string_view op, const Value& left, const Value& right) {
  const bool steps = call >= 0 && (op == "Add" || op == "Sub");
  const Flow stepped = steps ? Flow({.source = Source::kStepped}) : Flow();
  const Flow flow = left.flow + right.flow + stepped;
  if (const Number *a = left.Only<Number>(), *b = right.Only<Number>();
      a != nullptr && b != nullptr) {
    if (b->value == 0 && OneOf(op, "Div FloorDiv Mod")) return Fail("a division by zero");
    const bool real = a->type == Number::kFloat || b->type == Number::kFloat || op == "Div" ||
                      (op == "Pow" && b->value < 0);
    const std::optional<double> result = Fold(op, a->value, b->value);
    return result ? Constant(*result, real ? Number::kFloat : Number::kInt).With(flow)
                  : Opaque(flow);
  }
  if (left.Is(Kind::kString) || right.Is(Kind::kString))
    return OperateOnString(*this, op, left, right);
  if (const Instance* instance = left.Only<Instance>();
      instance != nullptr && instance->of != nullptr) {
    const std::string_view name = op == "Div" ? "truediv" : OperationName(op);
    return InvokeMethod(left, fmt::format("__{}__", name), {right});
  }
  const Container* list =
      left.Is(Kind::kContainer) ? left.Only<Container>() : right.Only<Container>();
  if (list != nullptr && op == "Add") {
    Elements all = Iterate(left);
    const Elements more = Iterate(right);
    all.values.insert(all.values.end(), more.values.begin(), more.values.end());
    all.exact &= more.exact;
    return Collect(list->type, all);
  }
  if (list != nullptr && op == "Mult") {
    const Items& items = ItemsOf(*list);
    const int64_t count =
        (left.Is(Kind::kContainer) ? right : left).integer().value_or(kMaxRepeatedItems + 1);
    Elements all{.exact =
                     items.exact &&
                     count <= kMaxRepeatedItems / std::max<int64_t>(1, std::ssize(items.values))};
    for (int64_t i = 0; i < (all.exact ? count : 1); ++i) {
      all.values.insert(all.values.end(), items.values.begin(), items.values.end());
    }
    return Collect(list->type, all);
  }
  const Flow operands = FlowOf({left, right});
  if (list != nullptr) return Unknown("an operator on containers", operands);
  return Opaque(operands + stepped, SymbolOf({left, right}, SymbolOfName(op)));
}

Value Interpreter::Operate(std::string_view op, const Value& left, const Value& right) {
  if (left.empty() || right.empty() || !live()) return {};
  if (HasPointer(left) || HasPointer(right)) {
    const bool offset = (op == "Add" || op == "Sub") && HasPointer(left) != HasPointer(right);
    if (!offset) return Opaque(NumericFlow(*this, left) + NumericFlow(*this, right));
    return HasPointer(left) ? left.With(FlowOf(right)) : right.With(FlowOf(left));
  }
  if (HasData(left) || HasData(right)) {
    const std::string name(OperationName(op));
    if (kernel.empty()) Record({.kind = EventKind::kCall, .subject = "torch." + name});
    return Compute(*this, name, {left, right});
  }
  if (left.objects.size() * right.objects.size() > kMaxCombinations) {
    const bool text = left.May(Kind::kString) && right.May(Kind::kString) && op == "Add";
    return text ? Concatenate(*this, left, right, true) : Opaque(FlowOf({left, right}));
  }
  Value result;
  for (Object* a : left.objects) {
    for (Object* b : right.objects) {
      if ((a->kind == Kind::kNone && left.objects.size() > 1) ||
          (b->kind == Kind::kNone && right.objects.size() > 1))
        continue;
      result = Join(result, OperateOnce(op, {a, left.flow}, {b, right.flow}));
    }
  }
  return result;
}

Truth Interpreter::Contains(const Value& container, const Value& item) {
  if (const auto text = container.string(), part = item.string(); text && part) {
    Spend(text->size() / 64);
    return text->find(*part) != std::string::npos;
  }
  if (IsHandle(container, "<namespace>"))
    return TruthOf(InvokeMethod(container, "__contains__", {item}));
  const Container* holder = container.Only<Container>();
  if (holder == nullptr) return std::nullopt;
  const Items& items = ItemsOf(*holder);
  Truth found = false;
  for (const Value& member : holder->type == Container::kDict ? items.keys : items.values) {
    const Truth same = Equal(member, item);
    if (same == true && items.exact) return true;
    if (same != false) found = std::nullopt;
  }
  return found;
}

Value Interpreter::Compare(std::string_view op, const Value& left, const Value& right) {
  if (left.empty() || right.empty()) return {};
  const bool identity = op == "Is" || op == "IsNot";
  const bool membership = op == "In" || op == "NotIn";
  if (!identity && !membership && (HasData(left) || HasData(right)) && left.given() &&
      right.given()) {
    return Compute(*this, "compare", {left, right});
  }
  Flow flow;
  if (left.Is(Kind::kNone) || right.Is(Kind::kNone)) {
    flow = (left.flow + right.flow).AsControl();
  } else if (membership) {
    flow = IdentityOf(*this, left) + right.flow;
  } else {
    flow = IdentityOf(*this, left) + IdentityOf(*this, right);
  }
  const double bound = std::max(left.number().value_or(0), right.number().value_or(0));
  if (const Mark* counter = flow.Data(Source::kCounter); counter != nullptr && bound >= 2) {
    flow += Flow({.source = Source::kThreshold,
                  .trace = Step(counter->trace, fmt::format("it is compared with {}", bound))});
  }

  Truth truth;
  if (membership) {
    truth = Contains(right, left);
  } else if (identity || op == "Eq" || op == "NotEq") {
    truth = Equal(left, right);
  } else if (const auto a = left.number(), b = right.number(); a && b) {
    truth = op == "Lt" ? *a < *b : op == "LtE" ? *a <= *b : op == "Gt" ? *a > *b : *a >= *b;
  }
  if (truth && OneOf(op, "IsNot NotIn NotEq")) truth = !*truth;
  if (!truth && (left.Is(Kind::kNone) || right.Is(Kind::kNone))) return Opaque(flow);
  const bool wide = SymbolOf(left) == kWideDtypeSymbol || SymbolOf(right) == kWideDtypeSymbol;
  return FromTruth(truth, wide && truth ? flow + Flow({.source = Source::kAssumed}) : flow);
}

}  // namespace scrutineer::analysis
