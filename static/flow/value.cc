#include "static/flow/value.h"

#include <algorithm>

namespace scrutineer::analysis {

bool Value::May(Kind kind) const {
  return std::ranges::any_of(objects, [&](const Object* object) { return object->kind == kind; });
}

Value Value::With(const Flow& more) const {
  Value value = *this;
  value.flow += more;
  return value;
}

Value Value::Except(Kind kind) const {
  Value value = *this;
  std::erase_if(value.objects, [&](const Object* object) { return object->kind == kind; });
  return value;
}

std::optional<double> Value::number() const {
  const Number* constant = Only<Number>();
  return constant != nullptr ? std::optional(constant->value) : std::nullopt;
}

std::optional<int64_t> Value::integer() const {
  const Number* constant = Only<Number>();
  if (constant == nullptr || constant->type == Number::kFloat) return std::nullopt;
  return static_cast<int64_t>(constant->value);
}

std::optional<std::string> Value::string() const {
  const String* constant = Only<String>();
  if (constant == nullptr || !constant->text->exact()) return std::nullopt;
  return constant->text->str();
}

std::string_view Value::name() const {
  const External* external = Only<External>();
  return external != nullptr ? std::string_view(external->name) : std::string_view();
}

Value Call::Argument(int position, std::string_view keyword) const {
  if (position >= 0 && position < std::ssize(positional)) return positional[position];
  for (const auto& [key, value] : keywords) {
    if (key == keyword) return value;
  }
  return position >= 0 ? rest : Value();
}

std::vector<Value> Call::Everything() const {
  std::vector<Value> all = positional;
  for (const auto& [key, value] : keywords) all.push_back(value);
  if (!rest.empty()) all.push_back(rest);
  if (!receiver.empty()) all.push_back(receiver);
  return all;
}

Call Call::WithFirst(const Value& first) const {
  Call call{.positional = {first}, .keywords = keywords, .rest = rest, .name = name};
  call.positional.insert(call.positional.end(), positional.begin(), positional.end());
  return call;
}

Call Call::WithoutFirst() const {
  Call call{.positional = positional, .keywords = keywords, .rest = rest, .name = name};
  if (!positional.empty()) call.positional.erase(call.positional.begin());
  return call;
}

}  // namespace scrutineer::analysis
