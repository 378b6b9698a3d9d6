#include "reviewer/intake/json_field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reviewer/intake/tool_call.h"
#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::intake {

void JsonField::Refuse(const std::string& complaint) const {
  constexpr size_t kMaxPathBytes = 200;
  const std::string place = path_.empty() ? "the JSON" : "`" + path_.substr(0, kMaxPathBytes) + "`";
  throw Mistake(ValidUtf8(place + " " + complaint));
}

void JsonField::Expect(bool holds, std::string_view kind) const {
  if (!holds) Refuse(*this ? fmt::format("must be {}", kind) : "is missing");
}

JsonField JsonField::operator[](const std::string& key) const {
  static const OrderedJson absent;
  Expect(json_->is_object() || !*this, "an object");
  const auto found = json_->find(key);
  return JsonField(found == json_->end() ? absent : *found, path_.empty() ? key : path_ + "." + key,
                   key);
}

std::vector<JsonField> JsonField::Members() const {
  Expect(json_->is_object() || !*this, "an object");
  std::vector<JsonField> members;
  for (const auto& [key, value] : json_->items()) {
    members.emplace_back(value, path_.empty() ? key : path_ + "." + key, key);
  }
  return members;
}

std::vector<JsonField> JsonField::Items() const {
  Expect(json_->is_array() || !*this, "a list");
  std::vector<JsonField> items;
  for (const OrderedJson& item : *json_) {
    items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
  }
  return items;
}

std::string JsonField::String() const {
  Expect(json_->is_string(), "a string");
  return json_->get<std::string>();
}

std::string JsonField::Choice(const std::vector<std::string>& choices) const {
  std::string word = String();
  if (std::ranges::count(choices, word) == 0) {
    Refuse(fmt::format("is {}, which is not one of {}", rules::Quoted(word),
                       fmt::join(choices, ", ")));
  }
  return word;
}

bool JsonField::Boolean() const {
  Expect(json_->is_boolean(), "true or false");
  return json_->get<bool>();
}

double JsonField::Amount() const {
  Expect(json_->is_number() && *json_ >= 0, "a number that is not negative, without quotes");
  return json_->get<double>();
}

int64_t JsonField::Count() const {
  constexpr double kLargest = 0x1p53;
  Expect(json_->is_number() && *json_ >= 0 && *json_ <= kLargest &&
             std::trunc(json_->get<double>()) == *json_,
         "a whole number that is not negative, without quotes");
  return json_->get<int64_t>();
}

absl::StatusOr<OrderedJson> ParseInOrder(std::string_view text) {
  if (text.substr(0, 4).find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError("it is saved as UTF-16 or UTF-32; save it as UTF-8");
  }
  RETURN_IF_ERROR(ParseJson(text).status());
  return OrderedJson::parse(text);
}

}  // namespace scrutineer::intake
