#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "static/python/text.h"

namespace scrutineer::analysis {

// The classes of Python's `ast` module that the analysis tells apart. Constants go by their type.
// clang-format off
enum class Syntax {
  kOther,
  kFunctionDef, kClassDef, kReturn, kDelete, kAssign, kAugAssign, kAnnAssign, kFor, kWhile, kIf,
  kWith, kMatch, kRaise, kTry, kImport, kImportFrom, kGlobal, kNonlocal, kBreak, kContinue, kExpr,
  kBoolOp, kNamedExpr, kBinOp, kUnaryOp, kLambda, kIfExp, kDict, kSet, kListComp, kDictComp, kAwait,
  kYield, kYieldFrom, kCompare, kCall, kFormattedValue, kJoinedStr, kAttribute, kSubscript,
  kStarred, kName, kList, kTuple, kSlice, kMatchValue, kMatchAs,
  kString, kBytes, kInt, kFloat, kBool, kNone, kEllipsis,
};
// clang-format on

struct Node {
  struct Field {
    std::string_view name;
    std::vector<const Node*> nodes;
  };

  // Fields have the names that `ast` gives them. One that is None or absent is empty.
  std::span<const Node* const> List(std::string_view name) const {
    for (const Field& field : fields) {
      if (field.name == name) return field.nodes;
    }
    return {};
  }
  const Node* Child(std::string_view name) const {
    const std::span<const Node* const> nodes = List(name);
    return nodes.empty() ? nullptr : nodes.front();
  }

  Syntax syntax = Syntax::kOther;
  Place place;
  // Its identifier, its operator's class, or a constant as Python prints it.
  std::string_view text;
  const Text* literal = nullptr;  // Of kString and kBytes.
  std::vector<Field> fields;
};

struct Tree {
  const Node& root() const { return nodes.front(); }

  std::string dump;         // The nodes' text points into it.
  std::string_view source;  // Decoded to UTF-8, with "\n" ending each line.
  std::deque<Node> nodes;
  std::deque<Text> literals;
};

}  // namespace scrutineer::analysis
