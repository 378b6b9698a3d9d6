#pragma once

#include <map>
#include <set>
#include <vector>

#include "dynamic/build/compilers/tokens.h"

namespace scrutineer::compilers {

enum class Kind {
  kKernel,
  kDeviceFunction,
  kDeviceVariable,
  // A class, structure or union.
  kClass,
  // What either side may use: constants, aliases, and `constexpr` or `__host__ __device__` code.
  kShared,
  kHostOnly,
};

// One declaration of a namespace or a class, as far as its tokens tell.
struct Declaration {
  Kind kind = Kind::kHostOnly;
  Tokens tokens;
  // The braces of a function or a class, and a constructor's initialisers. Empty if it has none.
  Tokens body;
  // More than it declares, at worst. Empty if it acts without being named, as an operator does.
  std::set<Token> names;
  // Whether any part of it is marked for the device.
  bool marked = false;

  Tokens head() const { return body.empty() ? tokens : tokens.first(body.data() - tokens.data()); }
};

// The parts of a CUDA file. It refers to `lexed`, which must outlive it. Throws Declined.
class Outline {
 public:
  explicit Outline(const Lexed& lexed);

  // Those of every namespace, in order.
  const std::vector<Declaration>& declarations() const { return declarations_; }
  // The `namespace` token of each namespace that has no name.
  const std::vector<Token>& unnamed_namespaces() const { return unnamed_namespaces_; }
  std::vector<Declaration> MembersOf(const Declaration& type) const;

  // Adds the identifiers in `tokens`, and in the file's macros that they name.
  void AddUses(Tokens tokens, std::set<Token>& uses) const;

 private:
  void ReadMacro(Tokens directive);
  bool Has(Tokens tokens, Token specifier) const;
  Declaration Read(Tokens rest) const;
  Kind Classify(const Declaration& declaration, Tokens specifiers, bool function) const;

  std::multimap<Token, Tokens> macros_;
  std::vector<Declaration> declarations_;
  std::vector<Token> unnamed_namespaces_;
};

}  // namespace scrutineer::compilers
