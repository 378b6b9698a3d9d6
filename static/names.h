#pragma once

#include <string_view>

namespace scrutineer::analysis {

// Whether `word` is among `words`, which spaces separate.
bool OneOf(std::string_view word, std::string_view words);

// Whether a dotted name is one of `names`, which spaces separate, or lies below one.
bool Under(std::string_view name, std::string_view names);

// "c" of "a.b.c".
inline std::string_view LastPart(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// "a.b" of "a.b.c".
inline std::string_view OwnerPart(std::string_view name) {
  return name.substr(0, name.size() - std::min(name.size(), LastPart(name).size() + 1));
}

}  // namespace scrutineer::analysis
