#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxStringBytes = size_t{8} << 20;
constexpr size_t kMaxSpellings = 16;
constexpr std::string_view kSpaces = " \t\n\r\f\v";
constexpr std::string_view kDecoders =
    "base64 binascii zlib gzip bz2 lzma codecs.decode builtins.bytes.fromhex "
    "builtins.bytearray.fromhex "
    "marshal.loads pickle.loads";

bool WithinLimit(Interpreter& in, double bytes) {
  if (bytes > kMaxStringBytes)
    in.Stop(Fault::kOverLimit, "it builds a string longer than the limit of 8 MiB", in.here);
  return in.live();
}

// Builds a string from pieces of others, within the limits.
class Builder {
 public:
  explicit Builder(Interpreter& in) : in_(in) {}

  void Add(const Text& text, size_t from = 0, size_t count = std::string::npos) {
    count = std::min(count, text.size() - std::min(from, text.size()));
    if (WithinLimit(in_, static_cast<double>(text_.size() + count)))
      text_.Append(text, from, count);
    in_.Spend(1 + count / 32);
  }
  void Add(const Value& value) {
    const Value string = ToString(in_, value);
    flow_ += string.flow;
    if (!string.empty()) Add(*string.All<String>().front()->text);
    if (string.objects.size() > 1) Add(Text(std::string(1, kHole), in_.here));
  }
  Value Finish(const Flow& flow, bool assembled = false) {
    return in_.NewString(std::move(text_), assembled).With(flow + flow_);
  }

 private:
  Interpreter& in_;
  Text text_;
  Flow flow_;
};

const Text& TextOf(const Value& string) { return *string.Only<String>()->text; }

Value Piece(Interpreter& in, const Value& string, size_t from, size_t count) {
  Builder piece(in);
  piece.Add(TextOf(string), from, count);
  return piece.Finish(string.flow, string.Only<String>()->assembled);
}

// A placeholder that starts at some byte: its length, and what replaces it. With no value, its last
// byte stands for itself.
struct Placeholder {
  size_t length = 0;
  Value value;
};

Value Substitute(Interpreter& in, const Value& pattern, std::string_view starts,
                 const std::function<Placeholder(std::string_view)>& read) {
  const Text& text = TextOf(pattern);
  const std::string_view bytes = text.str();
  Builder result(in);
  size_t done = 0;
  for (size_t at = bytes.find_first_of(starts); at < bytes.size() && in.live();
       at = bytes.find_first_of(starts, done)) {
    const Placeholder placeholder = read(bytes.substr(at));
    result.Add(text, done, at - done);
    done = std::min(at + std::max<size_t>(placeholder.length, 1), bytes.size());
    placeholder.value.empty() ? result.Add(text, done - 1, 1) : result.Add(placeholder.value);
  }
  result.Add(text, done);
  return result.Finish(pattern.flow, pattern.Only<String>()->assembled);
}

Value Field(Interpreter& in, const Call& call, std::string_view key) {
  Value value = call.Argument(-1, key);
  if (value.empty() && call.Argument(0).Is(Kind::kContainer))
    value = in.GetItem(call.Argument(0), PlainString(in, key));
  return value.empty() ? in.Opaque() : value;
}

Value FormatBraces(Interpreter& in, const Value& pattern, const Call& call) {
  int next = 0;
  return Substitute(in, pattern, "{}", [&](std::string_view rest) -> Placeholder {
    if (rest.starts_with("{{") || rest.starts_with("}}")) return {2};
    if (rest[0] == '}') return {1};
    const std::string_view inside = rest.substr(1, rest.find('}') - 1);
    const std::string key(inside.substr(0, inside.find_first_of(":!")));
    if (!key.empty() && std::isdigit(static_cast<unsigned char>(key[0])) == 0)
      return {inside.size() + 2, Field(in, call, key)};
    const Value value = call.Argument(
        key.empty() ? next++ : static_cast<int>(std::strtol(key.c_str(), nullptr, 10)));
    return {inside.size() + 2, value.empty() ? in.Opaque() : value};
  });
}

Value FormatPercent(Interpreter& in, const Value& pattern, const Value& operand) {
  const Container* tuple = operand.Only<Container>();
  const Call call{.positional = tuple != nullptr && tuple->type == Container::kTuple
                                    ? in.Iterate(operand).values
                                    : std::vector{operand}};
  int next = 0;
  return Substitute(in, pattern, "%", [&](std::string_view rest) -> Placeholder {
    if (rest.starts_with("%%")) return {2};
    const size_t key_end = rest.starts_with("%(") ? std::min(rest.find(')'), rest.size()) : 0;
    const size_t length =
        std::min(rest.find_first_not_of("0123456789.+- #", key_end + 1), rest.size()) + 1;
    const Value value =
        key_end != 0 ? Field(in, call, rest.substr(2, key_end - 2)) : call.Argument(next++);
    return {length, value.empty() ? in.Opaque() : value};
  });
}

Value FormatDollars(Interpreter& in, const Value& pattern, const Call& call) {
  return Substitute(in, pattern, "$", [&](std::string_view rest) -> Placeholder {
    if (rest.starts_with("$$")) return {2};
    const size_t start = rest.starts_with("${") ? 2 : 1;
    size_t end = start;
    while (end < rest.size() &&
           (std::isalnum(static_cast<unsigned char>(rest[end])) != 0 || rest[end] == '_'))
      ++end;
    if (end == start) return {1};
    return {end + start - 1, Field(in, call, rest.substr(start, end - start))};
  });
}

Value Replace(Interpreter& in, const Value& string, const std::string& old,
              const Value& replacement, int64_t count) {
  const Text& text = TextOf(string);
  Builder result(in);
  size_t done = 0;
  for (size_t at = text.str().find(old); at != std::string::npos && count-- != 0 && in.live();
       at = text.str().find(old, done)) {
    result.Add(text, done, at - done);
    result.Add(replacement);
    done = at + old.size();
  }
  result.Add(text, done);
  return result.Finish(string.flow, string.Only<String>()->assembled);
}

Value JoinPieces(Interpreter& in, const Value& separator, const Value& iterable) {
  const Elements elements = in.Iterate(iterable);
  Builder result(in);
  for (size_t i = 0; i < elements.values.size(); ++i) {
    if (i > 0) result.Add(separator);
    result.Add(elements.values[i]);
  }
  if (!elements.exact) result.Add(in.Opaque());
  return result.Finish({}, true);
}

Value Split(Interpreter& in, const Value& string, const std::optional<std::string>& separator) {
  const std::string& bytes = TextOf(string).str();
  Elements pieces;
  for (size_t from = 0; from <= bytes.size();) {
    const size_t end =
        std::min(separator ? bytes.find(*separator, from) : bytes.find_first_of(kSpaces, from),
                 bytes.size());
    if (separator || end > from) pieces.values.push_back(Piece(in, string, from, end - from));
    from = end + (separator ? separator->size() : 1);
  }
  return in.Collect(Container::kList, pieces);
}

Value Dedent(Interpreter& in, const Value& string) {
  const std::vector<Value> lines = in.Iterate(Split(in, string, "\n")).values;
  size_t margin = std::string::npos;
  for (const Value& line : lines)
    margin = std::min(margin, TextOf(line).str().find_first_not_of(kSpaces));
  Builder result(in);
  for (const Value& line : lines) {
    result.Add(TextOf(line), margin);
    if (&line != &lines.back()) result.Add(Text("\n", in.here));
  }
  return result.Finish(string.flow);
}

Answer CallMethod(Interpreter& in, const Value& string, std::string_view method, const Call& call) {
  const std::string& bytes = TextOf(string).str();
  in.Spend(bytes.size() / 256);
  const std::optional<std::string> first = call.Argument(0).string();
  if (method == "format" || method == "format_map") return FormatBraces(in, string, call);
  if (method == "substitute" || method == "safe_substitute") return FormatDollars(in, string, call);
  if (method == "join") return JoinPieces(in, string, call.Argument(0));
  if (method == "encode" || method == "decode") return string;
  if (method == "translate")
    return in.Opaque(in.Marked(Source::kDecoded, "`translate` decodes it"));
  if (method == "replace" && first && !first->empty()) {
    return Replace(in, string, *first, call.Argument(1), call.Argument(2).integer().value_or(-1));
  }
  if (OneOf(method, "strip lstrip rstrip")) {
    const std::string strip = first.value_or(std::string(kSpaces));
    const size_t from =
        method == "rstrip" ? 0 : std::min(bytes.find_first_not_of(strip), bytes.size());
    const size_t end = method == "lstrip" ? bytes.size() : bytes.find_last_not_of(strip) + 1;
    return Piece(in, string, from, std::max(from, end) - from);
  }
  if (method == "splitlines") return Split(in, string, "\n");
  if (method == "split" && call.positional.size() < 2 && first != "")
    return Split(in, string, first);
  if (method == "lower" || method == "upper") {
    std::string changed = bytes;
    for (char& c : changed)
      c = static_cast<char>(
          (method == "lower" ? ::tolower : ::toupper)(static_cast<unsigned char>(c)));
    return PlainString(in, changed).With(string.flow);
  }
  if (first && TextOf(string).exact() && OneOf(method, "startswith endswith")) {
    return in.Bool(method == "startswith" ? bytes.starts_with(*first) : bytes.ends_with(*first))
        .With(string.flow);
  }
  return std::nullopt;
}

// chr(), and bytes() of numbers.
Value FromCodes(Interpreter& in, const Elements& codes) {
  const Flow decoded = in.Marked(Source::kDecoded, "it is made from character codes");
  std::string bytes;
  for (const Value& code : codes.values) {
    const int64_t number = code.integer().value_or(-1);
    if (number < 0 || number > 127 || !codes.exact) return in.Opaque(decoded);
    bytes += static_cast<char>(number);
  }
  // A lone control character or quote is only a way to write it inside an f-string.
  return PlainString(in, bytes).With(bytes.size() == 1 && std::isalnum(bytes[0]) == 0 ? Flow()
                                                                                      : decoded);
}

}  // namespace

Value PlainString(Interpreter& in, std::string_view text) {
  in.Spend(text.size() / 32);
  return in.NewString(Text(text, in.here));
}

Value ToString(Interpreter& in, const Value& value) {
  Value result;
  for (Object* object : value.objects) {
    Value string(object);
    if (object->kind == Kind::kNumber || object->kind == Kind::kNone) {
      string = PlainString(in, in.Describe(object));
    } else if (object->kind != Kind::kString) {
      const bool size = object->kind == Kind::kScalar && value.flow.Has(Source::kShape);
      string = PlainString(in, std::string(1, size ? kSizeHole : kHole));
    }
    result = in.Join(result, string);
  }
  return result.With(value.May(Kind::kTensor) || value.May(Kind::kContainer) ? in.FlowOf(value)
                                                                             : value.flow);
}

Value Filled(Interpreter& in, const Value& string) {
  return Substitute(in, string, std::string{kHole, kSizeHole},
                    [&](std::string_view) { return Placeholder{1, in.Int(8)}; });
}

Value Concatenate(Interpreter& in, const Value& left, const Value& right, bool assembled) {
  const Value first = ToString(in, left);
  const Value second = ToString(in, right);
  Value result;
  for (const String* a : first.All<String>()) {
    for (const String* b : second.All<String>()) {
      if (!WithinLimit(in, static_cast<double>(a->text->size() + b->text->size()))) return {};
      if (result.objects.size() > kMaxSpellings) return in.Opaque(first.flow + second.flow);
      result.objects.push_back(
          in.NewString(Text::Joined(*a->text, *b->text), assembled || a->assembled || b->assembled)
              .objects[0]);
    }
  }
  return result.With(first.flow + second.flow);
}

Value OperateOnString(Interpreter& in, std::string_view op, const Value& left, const Value& right) {
  if (op == "Add") return Concatenate(in, left, right, true);
  if (op == "Div") return in.Invoke(in.Named("os.path.join"), std::vector{left, right});
  if (op == "Mod" && left.Is(Kind::kString)) return FormatPercent(in, left, right);
  const Value& string = left.Is(Kind::kString) ? left : right;
  const std::optional<int64_t> count = (left.Is(Kind::kString) ? right : left).integer();
  if (op != "Mult" || !count) return in.Opaque(left.flow + right.flow);
  const Text& text = TextOf(string);
  // So long a repetition is a buffer, whose bytes need not be known.
  if (static_cast<double>(text.size()) * static_cast<double>(*count) > kMaxStringBytes)
    return in.Opaque(string.flow);
  std::string repeated;
  for (int64_t i = 0; i < *count && text.size() > 0; ++i) repeated += text.str();
  return PlainString(in, repeated).With(string.flow);
}

Value IndexString(Interpreter& in, const Value& string, const Value& key) {
  const std::string& bytes = TextOf(string).str();
  const auto length = std::ssize(bytes);
  in.Spend(bytes.size() / 64);
  const auto plain = [](char c) { return c > 0 && c != kHole && c != kSizeHole; };
  if (!std::ranges::all_of(bytes, plain)) return in.Opaque(string.flow);
  if (const auto index = key.integer(); index && *index >= -length && *index < length) {
    return Piece(in, string, (*index + length) % length, 1);
  }
  const Container* slice = key.Only<Container>();
  const auto positions = slice != nullptr && slice->type == Container::kSlice
                             ? SlicePositions(in.ItemsOf(*slice), length)
                             : std::nullopt;
  if (!positions) return in.Opaque(string.flow);
  if (in.ItemsOf(*slice).values[2].integer().value_or(1) == 1) {
    return Piece(in, string, positions->empty() ? 0 : positions->front(), positions->size());
  }
  std::string picked;
  for (const size_t position : *positions) picked += bytes[position];
  return PlainString(in, picked).With(in.Marked(Source::kDecoded, "its characters are reordered"));
}

Answer CallString(Interpreter& in, const Call& call) {
  Value first = call.Argument(0);
  if (call.name.starts_with("<string>.")) {
    if (Answer answer = CallFile(in, call)) return answer;
    return in.ForEach(call.receiver, [&](const Value& one) {
      return CallMethod(in, one, LastPart(call.name), call).value_or(Pure(in, call));
    });
  }
  if (call.name == "pickle.loads" && (first.Is(Kind::kString) || first.flow.Has(Source::kDecoded)))
    in.Record({.kind = EventKind::kHiddenCode,
               .subject = "a pickle held in its source",
               .certain = false});
  if (Under(call.name, kDecoders)) {
    return in.Opaque(in.FlowOf(call.Everything()) +
                     in.Marked(Source::kDecoded, fmt::format("`{}` decodes it", call.name)));
  }
  if (first.empty()) return std::nullopt;
  if (OneOf(call.name, "builtins.str builtins.format string.Template")) return ToString(in, first);
  if (OneOf(call.name, "textwrap.dedent inspect.cleandoc"))
    return first.Is(Kind::kString) ? Dedent(in, first) : first;
  if (call.name == "textwrap.indent") return first;
  if (call.name == "shlex.split" && first.Is(Kind::kString)) return Split(in, first, std::nullopt);
  if (call.name == "builtins.chr") return FromCodes(in, {{first}});
  if (OneOf(call.name, "builtins.bytes builtins.bytearray")) {
    return first.May(Kind::kContainer) ? FromCodes(in, in.Iterate(first)) : first;
  }
  if (const auto text = first.string(); call.name == "builtins.ord" && text && text->size() == 1)
    return in.Int(text->front());
  return std::nullopt;
}

}  // namespace scrutineer::analysis
