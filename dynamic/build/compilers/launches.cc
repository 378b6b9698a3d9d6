#include "dynamic/build/compilers/launches.h"

#include "dynamic/build/compilers/declined.h"

namespace scrutineer::compilers {
namespace {

bool IsTriple(Tokens tokens, size_t index, Token mark) {
  return index + 2 < tokens.size() && tokens[index] == mark && tokens[index + 1] == mark &&
         tokens[index + 2] == mark;
}

// The first token of the expression that ends before `end`.
size_t CalleeStart(Tokens tokens, size_t end) {
  while (end > 0) {
    size_t start = end - 1;
    if (tokens[start] == ")") return Partner(tokens, start);
    if (tokens[start] == ">" || tokens[start] == "]") {
      end = Partner(tokens, start);
      continue;
    }
    if (!IsIdentifier(tokens[start])) return end;
    const Token joint = start > 0 ? tokens[start - 1] : ";";
    if (joint != "::" && joint != "." && joint != "->" && joint != "##") return start;
    end = start - 1;
  }
  throw Declined("a launch names no kernel");
}

size_t ConfigurationEnd(Tokens tokens, size_t index) {
  for (; index < tokens.size(); ++index) {
    if (tokens[index] == "(") index = Partner(tokens, index);
    if (IsTriple(tokens, index, ">") && !IsTriple(tokens, index + 1, ">")) return index;
  }
  throw Declined("a launch's configuration does not end");
}

}  // namespace

void RewriteLaunches(Tokens tokens, Editor& editor) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (!IsTriple(tokens, index, "<")) continue;
    const size_t end = ConfigurationEnd(tokens, index + 3);
    std::string call = " ::__cudaPushCallConfiguration(";
    for (size_t part = index + 3; part < end; ++part) {
      // Operators such as `>>` are several tokens.
      if (tokens[part - 1].end() != tokens[part].begin()) call += ' ';
      call += tokens[part];
    }
    const Token callee = tokens[CalleeStart(tokens, index)];
    editor.Erase(tokens.subspan(index, end + 3 - index));
    editor.Replace(callee, call + ") ? (void)0 : " + std::string(callee));
    index = end + 2;
  }
}

}  // namespace scrutineer::compilers
