#include "static/names.h"

namespace scrutineer::analysis {

bool OneOf(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

bool Under(std::string_view name, std::string_view names) {
  for (; !name.empty(); name = OwnerPart(name)) {
    if (OneOf(name, names)) return true;
  }
  return false;
}

}  // namespace scrutineer::analysis
