#include "dynamic/build/compilers/light_headers.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "dynamic/build/compilers/header_recipe.h"

namespace scrutineer::compilers {
namespace {

namespace fs = std::filesystem;

// What follows `torch::` in code that needs the C++ front end.
constexpr auto kFrontEnd =
    std::to_array<Token>({"autograd", "data", "fft", "jit", "load", "nested", "nn", "optim",
                          "python", "save", "serialize", "special"});

bool IsUmbrella(const std::string& header) {
  return header == "torch/extension.h" || header == "torch/torch.h" || header == "torch/all.h" ||
         header == "torch/types.h";
}

bool UsesFrontEnd(Tokens tokens) {
  for (size_t index = 2; index < tokens.size(); ++index) {
    if (tokens[index - 2] == "torch" && tokens[index - 1] == "::" &&
        Contains(kFrontEnd, tokens[index])) {
      return true;
    }
  }
  return false;
}

bool UsesPython(Tokens tokens) {
  return std::ranges::any_of(tokens, [](Token token) {
    return token == "py" || token == "pybind11" || token.starts_with("PYBIND11_") ||
           token.starts_with("Py");
  });
}

// The headers that are included before any other directive or code.
std::set<std::string> LeadingHeaders(const Lexed& source) {
  std::set<std::string> headers;
  for (const Tokens directive : source.directives) {
    const std::string header = IncludedHeader(directive);
    if (header.empty() || (!source.code.empty() && source.code[0].data() < directive[0].data()))
      break;
    headers.insert(header);
  }
  return headers;
}

bool IsOperatorLibrary(const Lexed& source) {
  const std::set<std::string> leading = LeadingHeaders(source);
  return leading.contains("ATen/core/Tensor.h") && leading.contains("torch/library.h") &&
         std::ranges::none_of(source.directives, IsUmbrella, IncludedHeader);
}

}  // namespace

bool StartsWithTorch(const Lexed& source) {
  return std::ranges::any_of(LeadingHeaders(source), IsUmbrella);
}

std::optional<std::string> LightHeaderFor(const Lexed& source) {
  if (IsOperatorLibrary(source)) return "library.h";
  if (!StartsWithTorch(source) || UsesFrontEnd(source.code)) return std::nullopt;
  bool uses_python = UsesPython(source.code);
  bool includes_python = false;
  for (const Tokens directive : source.directives) {
    uses_python |= UsesPython(directive);
    includes_python |= IncludedHeader(directive) == "torch/extension.h";
  }
  return uses_python && includes_python ? "bindings.h" : "tensors.h";
}

Arguments WithLightHeader(Arguments command, const std::string& header) {
  fs::path path = IncludeFolder() / header;
  const char* headers = std::getenv(kHeadersVariable);
  const auto recipe = HeaderRecipe::For(header, {command.begin() + 1, command.end()});
  if (headers != nullptr && recipe) {
    const fs::path precompiled = fs::path(headers) / recipe->Name() / header;
    if (fs::exists(precompiled)) {
      path = precompiled;
    } else if (std::getenv(kMayAskVariable) != nullptr) {
      throw MissingHeader{recipe->Name()};
    }
  }
  command.insert(command.begin() + 1,
                 {"-isystem", IncludeFolder() / "stand_ins", "-include", path});
  return command;
}

}  // namespace scrutineer::compilers
