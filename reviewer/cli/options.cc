#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reviewer/cli/flags.h"
#include "rules/spelling.h"

namespace scrutineer::cli {

CLI::Option* AddParsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                       std::function<absl::Status(const std::string&)> take,
                       const std::string& help) {
  const auto parse = [name, take = std::move(take)](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      if (const absl::Status status = take(text); !status.ok()) {
        throw CLI::ValidationError(name, MessageOf(status));
      }
    }
    return true;
  };
  return command.add_option(name, CLI::callback_t(parse), help)->type_name(placeholder);
}

CLI::Option* AddChoice(CLI::App& command, const std::string& name, std::vector<std::string> words,
                       std::function<void(size_t)> choose, const std::string& help) {
  const std::string placeholder = fmt::format("{}", fmt::join(words, "|"));
  auto take = [words = std::move(words), choose = std::move(choose)](const std::string& text) {
    const auto found = std::ranges::find(words, absl::AsciiStrToLower(text));
    if (found == words.end()) {
      return absl::InvalidArgumentError(
          fmt::format("{} is not one of {}", rules::Quoted(text), fmt::join(words, ", ")));
    }
    choose(found - words.begin());
    return absl::OkStatus();
  };
  return AddParsed(command, name, placeholder, std::move(take), help);
}

CLI::Option* AddCount(CLI::App& command, const std::string& name, int64_t minimum, int64_t maximum,
                      std::function<void(int64_t)> take, const std::string& help) {
  auto parse = [minimum, maximum, take = std::move(take)](const std::string& text) {
    int64_t count = 0;
    if (!absl::SimpleAtoi(text, &count) || count < minimum || count > maximum) {
      return absl::InvalidArgumentError(fmt::format("{} is not a whole number from {} to {}",
                                                    rules::Quoted(text), minimum, maximum));
    }
    take(count);
    return absl::OkStatus();
  };
  return AddParsed(command, name, "N", std::move(parse), help);
}

CLI::Option* AddAmount(CLI::App& command, const std::string& name, std::function<void(double)> take,
                       const std::string& help) {
  auto parse = [take = std::move(take)](const std::string& text) {
    double amount = 0;
    if (!absl::SimpleAtod(text, &amount) || !std::isfinite(amount) || amount < 0) {
      return absl::InvalidArgumentError(
          rules::Quoted(text) + " is not a number like 2.5 or 1e-3, without a sign or a unit");
    }
    take(amount);
    return absl::OkStatus();
  };
  return AddParsed(command, name, "X", std::move(parse), help);
}

}  // namespace scrutineer::cli
