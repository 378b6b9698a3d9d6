#pragma once

#include <optional>
#include <string>

#include "dynamic/build/compilers/programs.h"
#include "dynamic/build/compilers/tokens.h"

namespace scrutineer::compilers {

// Whether a source starts by including all of PyTorch's tensor operations, or more.
bool StartsWithTorch(const Lexed& source);

// The header of ours that has all that a source seems to use of PyTorch. It never has more than the
// source includes, so it lets nothing compile that otherwise would not.
std::optional<std::string> LightHeaderFor(const Lexed& source);

// A header that the supervisor has yet to precompile.
struct MissingHeader {
  std::string recipe_name;
};

// A host compiler's command, with that header in place of PyTorch's largest. Throws MissingHeader
// if the supervisor may be asked for it.
Arguments WithLightHeader(Arguments command, const std::string& header);

}  // namespace scrutineer::compilers
