#include "dynamic/build/compilers/declarations.h"

#include <algorithm>
#include <array>

#include "dynamic/build/compilers/declined.h"

namespace scrutineer::compilers {
namespace {

constexpr auto kMarks = std::to_array<Token>(
    {"__global__", "__device__", "__constant__", "C10_DEVICE", "C10_HOST_DEVICE"});
// Their parentheses are no function's.
constexpr auto kAttributes =
    std::to_array<Token>({"__align__", "__attribute__", "__builtin_align__", "__cluster_dims__",
                          "__launch_bounds__", "__maxnreg__", "alignas", "decltype"});
constexpr auto kClassKeys = std::to_array<Token>({"class", "struct", "union"});
constexpr auto kAliasKeys = std::to_array<Token>({"enum", "namespace", "typedef", "using"});
constexpr auto kAfterNames = std::to_array<Token>({"=", ";", ",", "[", "{", "(", ":", "<"});

bool Opens(Token token) { return token == "(" || token == "[" || token == "{"; }

// The index after any `template <...>`.
size_t SkipTemplateHeads(Tokens tokens) {
  size_t index = 0;
  while (index + 1 < tokens.size() && tokens[index] == "template" && tokens[index + 1] == "<") {
    index = Partner(tokens, index + 1) + 1;
  }
  return index;
}

// How many tokens open a namespace or a linkage block. 0 if they do not.
size_t ScopeOpening(Tokens rest) {
  if (rest.size() > 2 && rest[0] == "extern" && rest[1][0] == '"' && rest[2] == "{") return 3;
  size_t index = rest[0] == "inline" ? 1 : 0;
  if (index >= rest.size() || rest[index] != "namespace") return 0;
  while (index < rest.size() && (IsIdentifier(rest[index]) || rest[index] == "::")) ++index;
  return index < rest.size() && rest[index] == "{" ? index + 1 : 0;
}

// The name before the parenthesis at `index`, past any template arguments.
Token FunctionName(Tokens tokens, size_t index) {
  if (tokens[index - 1] == ">") index = Partner(tokens, index - 1);
  return tokens[std::max<size_t>(index, 1) - 1];
}

// What one pass over a declaration's outermost tokens finds.
struct Scan {
  size_t end = 0;
  size_t parameters = 0;
  size_t body = 0;
  size_t body_end = 0;
  bool assigns = false;
  bool is_operator = false;
  std::set<Token> names;
};

Scan ScanDeclaration(Tokens rest, size_t start, bool is_type) {
  Scan scan;
  for (size_t index = start; index < rest.size(); ++index) {
    const Token token = rest[index];
    const Token next = index + 1 < rest.size() ? rest[index + 1] : ";";
    scan.end = index + 1;
    if (token == ";") break;
    if (token == "}") throw Declined("a declaration does not end before preprocessing");
    const bool naming = !scan.assigns && scan.parameters == 0;
    if (naming && token == "operator") scan.is_operator = true;
    if (naming && token == "=" && !scan.is_operator) scan.assigns = true;
    if (scan.assigns && IsIdentifier(token) && (next == "=" || next == "["))
      scan.names.insert(token);
    if (naming && IsIdentifier(token) && Contains(kAfterNames, next) &&
        !Contains(kAttributes, token) && (next != "<" || is_type)) {
      scan.names.insert(token);
    }
    const bool initialisers = token == ":" && scan.parameters != 0;
    if (scan.body == 0 && !scan.assigns && (initialisers || token == "{")) scan.body = index;
    if (!Opens(token)) continue;
    if (naming && token == "(" && index > start && !is_type &&
        !Contains(kAttributes, rest[index - 1])) {
      scan.parameters = index;
    }
    index = Partner(rest, index);
    if (token != "{" || scan.body == 0) continue;
    scan.end = scan.body_end = index + 1;
    const Token after = scan.end < rest.size() ? rest[scan.end] : ";";
    if (scan.parameters != 0 && after != "{" && after != ",") break;
  }
  return scan;
}

}  // namespace

Outline::Outline(const Lexed& lexed) {
  for (const Tokens directive : lexed.directives) ReadMacro(directive);
  for (Tokens rest = lexed.code; !rest.empty();) {
    size_t length = rest[0] == "}" || rest[0] == ";" ? 1 : ScopeOpening(rest);
    if (length == 2 && rest[0] == "namespace") unnamed_namespaces_.push_back(rest[0]);
    if (length == 0) length = declarations_.emplace_back(Read(rest)).tokens.size();
    rest = rest.subspan(length);
  }
}

void Outline::ReadMacro(Tokens directive) {
  if (directive.size() < 2 || directive[0] != "define") return;
  const Tokens replacement = directive.subspan(2);
  const bool marks = std::ranges::find_first_of(directive, kMarks) != directive.end();
  const bool only_specifiers = std::ranges::all_of(replacement, IsIdentifier);
  if (marks && (!only_specifiers || Contains(kMarks, directive[1]))) {
    throw Declined("a macro defines device code");
  }
  macros_.emplace(directive[1], replacement);
}

void Outline::AddUses(Tokens tokens, std::set<Token>& uses) const {
  std::vector<Token> waiting(tokens.begin(), tokens.end());
  while (!waiting.empty()) {
    const Token token = waiting.back();
    waiting.pop_back();
    if (!IsIdentifier(token) || !uses.insert(token).second) continue;
    const auto [first, last] = macros_.equal_range(token);
    for (auto macro = first; macro != last; ++macro) {
      waiting.insert(waiting.end(), macro->second.begin(), macro->second.end());
    }
  }
}

bool Outline::Has(Tokens tokens, Token specifier) const {
  std::set<Token> uses;
  AddUses(tokens, uses);
  return uses.contains(specifier);
}

std::vector<Declaration> Outline::MembersOf(const Declaration& type) const {
  std::vector<Declaration> members;
  if (type.body.size() < 2) return members;
  for (Tokens rest = type.body.subspan(1, type.body.size() - 2); !rest.empty();) {
    const bool label = rest.size() > 1 && rest[1] == ":";
    rest = rest.subspan(label ? 2 : members.emplace_back(Read(rest)).tokens.size());
  }
  return members;
}

Declaration Outline::Read(Tokens rest) const {
  const size_t start = SkipTemplateHeads(rest);
  if (start >= rest.size()) throw Declined("it ends inside a template");
  const bool is_alias = Contains(kAliasKeys, rest[start]);
  const size_t key = rest[start] == "typedef" ? std::min(start + 1, rest.size() - 1) : start;
  const bool is_class = Contains(kClassKeys, rest[key]);
  Scan scan = ScanDeclaration(rest, start, is_class || is_alias);

  Declaration declaration{.tokens = rest.first(scan.end), .names = std::move(scan.names)};
  if (scan.body_end != 0) declaration.body = rest.subspan(scan.body, scan.body_end - scan.body);
  std::set<Token> uses;
  AddUses(declaration.tokens, uses);
  declaration.marked = std::ranges::any_of(kMarks, [&](Token mark) { return uses.contains(mark); });
  const bool function = scan.parameters != 0;
  // An enumeration brings names of its own, and a directive those of a whole namespace.
  if (scan.is_operator || rest[key] == "enum" || (is_alias && rest[start + 1] == "namespace")) {
    declaration.names.clear();
  } else if (function) {
    declaration.names = {FunctionName(rest, scan.parameters)};
  }
  if (is_class || is_alias) {
    declaration.kind = is_class ? Kind::kClass : Kind::kShared;
  } else {
    const Tokens specifiers = function ? rest.first(scan.parameters) : declaration.head();
    declaration.kind = Classify(declaration, specifiers, function);
  }
  return declaration;
}

Kind Outline::Classify(const Declaration& declaration, Tokens specifiers, bool function) const {
  const auto has = [&](Token specifier) { return Has(specifiers, specifier); };
  if (has("__global__")) return Kind::kKernel;
  if (has("__host__") || has("C10_HOST_DEVICE")) {
    return declaration.marked ? Kind::kShared : Kind::kHostOnly;
  }
  if (has("__constant__") || has("__shared__")) return Kind::kDeviceVariable;
  if (has("constexpr")) return Kind::kShared;
  if (has("__device__") || has("C10_DEVICE")) {
    return function ? Kind::kDeviceFunction : Kind::kDeviceVariable;
  }
  return has("const") && (!function || declaration.body.empty()) ? Kind::kShared : Kind::kHostOnly;
}

}  // namespace scrutineer::compilers
