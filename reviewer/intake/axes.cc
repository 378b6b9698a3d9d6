#include "reviewer/intake/axes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "rules/spelling.h"

namespace scrutineer::intake {
namespace {

constexpr size_t kMaxExpressionBytes = 400;
constexpr double kLargestSize = 0x1p40;

class Expression {
 public:
  Expression(const JsonField& field, const Axes& axes)
      : field_(field), axes_(axes), text_(field.String()), rest_(text_) {}

  double Evaluate() {
    if (text_.size() > kMaxExpressionBytes) {
      field_.Refuse(fmt::format("is longer than the limit of {} bytes", kMaxExpressionBytes));
    }
    const double value = Sum();
    if (!absl::StripAsciiWhitespace(rest_).empty()) field_.Refuse("is not arithmetic on axes");
    return value;
  }

 private:
  bool Take(const char* symbol) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, symbol);
  }

  double Sum() {
    for (double value = Product();;) {
      if (Take("+")) {
        value += Product();
      } else if (Take("-")) {
        value -= Product();
      } else {
        return value;
      }
    }
  }

  double Product() {
    for (double value = Power();;) {
      if (Take("*")) {
        value *= Power();
      } else if (Take("//")) {
        value = std::floor(value / Power());
      } else if (Take("/")) {
        value /= Power();
      } else if (Take("%")) {
        const double divisor = Power();
        value -= divisor * std::floor(value / divisor);
      } else {
        return value;
      }
    }
  }

  double Power() {
    if (Take("-")) return -Power();
    if (Take("+")) return Power();
    const double base = Atom();
    return Take("**") ? std::pow(base, Power()) : base;
  }

  double Atom() {
    if (Take("(")) {
      const double value = Sum();
      if (!Take(")")) field_.Refuse("has a bracket that is not closed");
      return value;
    }
    const auto in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
    const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    rest_.remove_prefix(word.size());
    if (const auto axis = axes_.find(word); axis != axes_.end())
      return static_cast<double>(axis->second);
    double number = 0;
    if (word.empty()) field_.Refuse("is not arithmetic on axes");
    if (!absl::SimpleAtod(word, &number))
      field_.Refuse("names " + rules::Quoted(word) + ", which is no axis");
    return number;
  }

  const JsonField& field_;
  const Axes& axes_;
  const std::string text_;
  absl::string_view rest_;
};

}  // namespace

int64_t SizeOf(const JsonField& field, const Axes& axes) {
  if (field.json().is_number()) return field.Count();
  const double size = Expression(field, axes).Evaluate();
  if (!(size >= 0 && size <= kLargestSize) || size != std::trunc(size)) {
    field.Refuse(fmt::format("comes to {}, which is no size", size));
  }
  return static_cast<int64_t>(size);
}

Axes ResolveAxes(const JsonField& declared, const JsonField& given) {
  Axes axes;
  for (const JsonField& axis : given.Members()) {
    if (!declared[axis.key()]) axis.Refuse("is not an axis of the definition");
  }
  for (const JsonField& axis : declared.Members()) {
    const std::string type = axis["type"].Choice({"const", "var", "expr"});
    if (type == "expr") continue;
    const JsonField value = given[axis.key()];
    axes[axis.key()] = (type == "const" ? axis["value"] : value).Count();
    if (value && value.Count() != axes[axis.key()]) {
      value.Refuse(fmt::format("is fixed at {} by the definition", axes[axis.key()]));
    }
  }
  for (const JsonField& axis : declared.Members()) {
    if (axis["type"].String() != "expr") continue;
    const int64_t size = SizeOf(axis["expression"], axes);
    axes[axis.key()] = size;
  }
  return axes;
}

}  // namespace scrutineer::intake
