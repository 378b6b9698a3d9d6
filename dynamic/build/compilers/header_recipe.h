#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace scrutineer::compilers {

// Where the supervisor shows its precompiled headers: a folder for each recipe, by its name.
inline constexpr const char* kHeadersVariable = "SCRUTINEER_HEADERS";
// Set while the supervisor would make a missing header, and import the submission again.
inline constexpr const char* kMayAskVariable = "SCRUTINEER_MAY_ASK";

// In include/. Each has a part of PyTorch's headers.
inline constexpr std::array kLightHeaders = {"bindings.h", "library.h", "tensors.h"};

// One of those, and the flags to precompile it with. Both come from fixed lists, because a
// submission chooses them and others use the result.
struct HeaderRecipe {
  std::string header;
  std::vector<std::string> flags;

  // For a compiler's arguments. Nothing if they have a flag that is not listed, and matters.
  static std::optional<HeaderRecipe> For(const std::string& header,
                                         const std::vector<std::string>& arguments);
  // Nothing unless `name` is a recipe's.
  static std::optional<HeaderRecipe> Named(const std::string& name);

  // Fit to be a file's name.
  std::string Name() const;
};

}  // namespace scrutineer::compilers
