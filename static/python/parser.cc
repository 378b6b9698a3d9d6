#include "static/python/parser.h"

#include <cstring>
#include <unordered_map>

#include "sandbox/toolchain.h"
#include "static/analyser_limits.h"
#include "static/channel.h"
#include "support/installation.h"

namespace scrutineer::analysis {
namespace {

Syntax SyntaxNamed(std::string_view name) {
  using enum Syntax;
  // clang-format off
  static const std::unordered_map<std::string_view, Syntax> kNames = {
      {"FunctionDef", kFunctionDef}, {"AsyncFunctionDef", kFunctionDef}, {"ClassDef", kClassDef},
      {"Return", kReturn}, {"Delete", kDelete}, {"Assign", kAssign}, {"AugAssign", kAugAssign},
      {"AnnAssign", kAnnAssign}, {"For", kFor}, {"AsyncFor", kFor}, {"While", kWhile}, {"If", kIf},
      {"With", kWith}, {"AsyncWith", kWith}, {"Match", kMatch}, {"Raise", kRaise}, {"Try", kTry},
      {"TryStar", kTry}, {"Import", kImport}, {"ImportFrom", kImportFrom}, {"Global", kGlobal},
      {"Nonlocal", kNonlocal}, {"Break", kBreak}, {"Continue", kContinue}, {"Expr", kExpr},
      {"BoolOp", kBoolOp}, {"NamedExpr", kNamedExpr}, {"BinOp", kBinOp}, {"UnaryOp", kUnaryOp},
      {"Lambda", kLambda}, {"IfExp", kIfExp}, {"Dict", kDict}, {"Set", kSet},
      {"ListComp", kListComp}, {"SetComp", kListComp}, {"GeneratorExp", kListComp},
      {"DictComp", kDictComp}, {"Await", kAwait}, {"Yield", kYield}, {"YieldFrom", kYieldFrom},
      {"Compare", kCompare}, {"Call", kCall}, {"FormattedValue", kFormattedValue},
      {"JoinedStr", kJoinedStr}, {"Attribute", kAttribute}, {"Subscript", kSubscript},
      {"Starred", kStarred}, {"Name", kName}, {"List", kList}, {"Tuple", kTuple}, {"Slice", kSlice},
      {"MatchValue", kMatchValue}, {"MatchAs", kMatchAs}, {"str", kString}, {"bytes", kBytes},
      {"int", kInt}, {"float", kFloat}, {"bool", kBool}, {"NoneType", kNone},
      {"ellipsis", kEllipsis}};
  // clang-format on
  const auto found = kNames.find(name);
  return found == kNames.end() ? kOther : found->second;
}

// Reads the answer that dump_tree.py describes.
class DumpReader {
 public:
  explicit DumpReader(std::string_view dump) : dump_(dump) {
    const size_t numbers = Next();
    const size_t strings = Next();
    end_ = 2 + numbers;
    size_t offset = (end_ + strings) * sizeof(int32_t);
    for (size_t i = 0; i < strings; ++i) {
      strings_.push_back(dump_.substr(offset, At(end_ + i)));
      offset += strings_.back().size();
    }
  }

  bool done() const { return next_ == end_; }
  int32_t Next() { return At(next_++); }
  std::string_view NextString() { return strings_.at(Next()); }
  std::string_view first_string() const { return strings_.front(); }

 private:
  int32_t At(size_t index) const {
    int32_t number = 0;
    std::memcpy(&number, dump_.data() + index * sizeof number, sizeof number);
    return number;
  }

  std::string_view dump_;
  std::vector<std::string_view> strings_;
  size_t next_ = 0;
  size_t end_ = 0;
};

struct Literal {
  Node* node;
  size_t begin;
  size_t end;
};

// Parents come first. Before Python 3.12 the parts of an f-string have no place of their own.
void MapLiterals(const std::vector<Literal>& literals, const Text& source, Tree& tree) {
  for (const auto& [node, begin, end] : literals) {
    if (node->literal != nullptr) continue;
    if (node->syntax != Syntax::kJoinedStr) {
      node->literal = &tree.literals.emplace_back(MapLiteral(source, begin, end, node->text));
      continue;
    }
    std::string constant_parts;
    for (const Node* part : node->List("values")) constant_parts += part->text;
    const Text whole = MapLiteral(source, begin, end, constant_parts);
    size_t from = 0;
    for (const Node* part : node->List("values")) {
      if (part->syntax != Syntax::kString) continue;
      Text& text = tree.literals.emplace_back();
      text.Append(whole, from, part->text.size());
      from += part->text.size();
      const_cast<Node*>(part)->literal = &text;
    }
  }
}

void ReadNodes(DumpReader& reader, const Text& source, Tree& tree) {
  const auto node_at = [&](size_t index) {
    if (tree.nodes.size() <= index) tree.nodes.resize(index + 1);
    return &tree.nodes[index];
  };
  std::vector<Literal> literals;
  for (size_t index = 0; !reader.done(); ++index) {
    Node& node = *node_at(index);
    node.syntax = SyntaxNamed(reader.NextString());
    const size_t begin = reader.Next();
    const size_t end = reader.Next();
    node.place = source.PlaceOf(begin);
    node.text = reader.NextString();
    node.fields.resize(reader.Next());
    for (Node::Field& field : node.fields) {
      field.name = reader.NextString();
      field.nodes.resize(reader.Next());
      for (const Node*& child : field.nodes) {
        if (const int32_t id = reader.Next(); id >= 0) child = node_at(id);
      }
    }
    if (node.syntax == Syntax::kString || node.syntax == Syntax::kBytes ||
        node.syntax == Syntax::kJoinedStr) {
      literals.push_back({&node, begin, end});
    }
  }
  MapLiterals(literals, source, tree);
}

absl::StatusOr<Peer> StartHelper() {
  ASSIGN_OR_RETURN(const sandbox::Toolchain toolchain, sandbox::FindToolchain());
  return Peer::Start(
      {.arguments = {toolchain.python, "-I", "-S", DataFolder() / "static/python/dump_tree.py"}});
}

}  // namespace

Parser::Parser() = default;
Parser::~Parser() = default;

std::variant<std::string, ParseFault> Parser::Ask(std::string_view bytes) {
  if (!helper_) {
    absl::StatusOr<Peer> started = StartHelper();
    if (!started.ok()) return ParseFault{ParseFault::kNoInterpreter, MessageOf(started.status())};
    helper_ = std::make_unique<Peer>(*std::move(started));
  }
  const absl::Status sent = helper_->channel.Send(bytes);
  absl::StatusOr<std::string> answer = sent.ok() ? helper_->channel.Receive() : sent;
  if (!answer.ok()) {
    helper_->process.Wait(sandbox::Clock::now() + std::chrono::seconds(1));
    const sandbox::ExitStatus exit = std::exchange(helper_, nullptr)->process.Kill();
    if (exit.signal == kOutOfTimeSignal) {
      return ParseFault{ParseFault::kOverLimit, "parsing it takes more than the limit of 30 s"};
    }
    return ParseFault{exit.WasTerminated() ? ParseFault::kInterrupted : ParseFault::kNoInterpreter,
                      "Python's parser " + exit.Describe()};
  }
  return *std::move(answer);
}

std::variant<std::unique_ptr<Tree>, ParseFault> Parser::Parse(std::string_view bytes,
                                                              const Locate& locate) {
  std::variant<std::string, ParseFault> answer = Ask(bytes);
  // The helper may have been killed at any time since the last file.
  if (const auto* fault = std::get_if<ParseFault>(&answer);
      fault != nullptr && fault->kind == ParseFault::kInterrupted) {
    answer = Ask(bytes);
  }
  if (auto* fault = std::get_if<ParseFault>(&answer)) return std::move(*fault);
  auto tree = std::make_unique<Tree>();
  tree->dump = std::get<std::string>(std::move(answer));
  DumpReader reader(tree->dump);
  if (const int32_t outcome = reader.Next(); outcome != 0) {
    return ParseFault{outcome == 1 ? ParseFault::kSyntax : ParseFault::kOverLimit,
                      std::string(reader.first_string()), reader.Next(), reader.Next()};
  }
  tree->source = reader.first_string();
  ReadNodes(reader, locate(tree->source), *tree);
  return tree;
}

}  // namespace scrutineer::analysis
