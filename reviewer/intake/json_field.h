#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/status.h"

namespace scrutineer::intake {

using OrderedJson = nlohmann::ordered_json;

// A value inside a JSON file, with its place. Whatever is wrong with it throws a Mistake that names
// the field, and ReadJson turns that into a status.
class JsonField {
 public:
  struct Mistake : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  explicit JsonField(const OrderedJson& json, std::string path = "", std::string key = "")
      : json_(&json), path_(std::move(path)), key_(std::move(key)) {}

  // False for one that is absent or null.
  explicit operator bool() const { return !json_->is_null(); }
  const OrderedJson& json() const { return *json_; }
  const std::string& key() const { return key_; }

  JsonField operator[](const std::string& key) const;
  // In the file's order. None if it is absent.
  std::vector<JsonField> Members() const;
  std::vector<JsonField> Items() const;

  std::string String() const;
  std::string StringOr(const std::string& if_absent) const { return *this ? String() : if_absent; }
  std::string Choice(const std::vector<std::string>& choices) const;
  bool Boolean() const;
  // Finite, and not negative.
  double Amount() const;
  int64_t Count() const;

  [[noreturn]] void Refuse(const std::string& complaint) const;

 private:
  void Expect(bool holds, std::string_view kind) const;

  const OrderedJson* json_;
  std::string path_;
  std::string key_;
};

// As ParseJson, keeping the order of keys.
absl::StatusOr<OrderedJson> ParseInOrder(std::string_view text);

// Parses the text and gives it to `read`. Errors start with `origin`, unless that is empty.
template <typename Read>
auto ReadJson(const std::string& origin, std::string_view text, const Read& read)
    -> absl::StatusOr<decltype(read(std::declval<JsonField>()))> {
  const std::string lead = origin.empty() ? "" : origin + ": ";
  const absl::StatusOr<OrderedJson> json = ParseInOrder(text);
  if (!json.ok()) return absl::Status(json.status().code(), lead + MessageOf(json.status()));
  try {
    return read(JsonField(*json));
  } catch (const JsonField::Mistake& mistake) {
    return absl::InvalidArgumentError(lead + mistake.what());
  }
}

}  // namespace scrutineer::intake
