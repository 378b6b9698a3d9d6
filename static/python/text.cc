#include "static/python/text.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace scrutineer::analysis {
namespace {

// Of the escape sequence that starts `rest`; zero if Python keeps the backslash.
size_t EscapeLength(std::string_view rest, bool bytes) {
  if (rest.size() < 2) return 0;
  const char letter = rest[1];
  if (letter >= '0' && letter <= '7') {
    return std::min({rest.find_first_not_of("01234567", 1), rest.size(), size_t{4}});
  }
  if (letter == 'x') return 4;
  if (!bytes && letter == 'u') return 6;
  if (!bytes && letter == 'U') return 10;
  if (!bytes && letter == 'N') return rest.find('}') + 1;
  return std::string_view("\\'\"abfnrtv").find(letter) != std::string_view::npos ? 2 : 0;
}

size_t FieldLength(std::string_view rest) {
  int depth = 0;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == '{') ++depth;
    if (rest[i] == '}' && --depth == 0) return i + 1;
  }
  return rest.size();
}

class LiteralMapper {
 public:
  LiteralMapper(const Text& source, size_t begin, size_t end, std::string_view value)
      : source_(source),
        code_(std::string_view(source.str()).substr(0, end)),
        at_(begin),
        value_(value) {}

  Text Map() && {
    const Place start = source_.PlaceOf(at_);
    std::string prefix;
    while (Busy()) {
      const auto c = static_cast<unsigned char>(code_[at_]);
      if (c == '"' || c == '\'') {
        MapOne(std::exchange(prefix, {}));
      } else if (c == '#') {
        at_ = code_.find('\n', at_);
      } else {
        if (std::isalpha(c) != 0) prefix += static_cast<char>(std::tolower(c));
        ++at_;
      }
    }
    result_.Append(value_, start);
    return std::move(result_);
  }

 private:
  bool Busy() const { return at_ < code_.size() && !value_.empty(); }

  void Take(size_t written, size_t produced) {
    produced = std::min(produced, value_.size());
    result_.AppendWritten(value_.substr(0, produced), source_.PlaceOf(at_));
    value_.remove_prefix(produced);
    at_ += written;
  }

  void MapOne(const std::string& prefix) {
    const auto has = [&](char letter) { return prefix.find(letter) != std::string::npos; };
    std::string quote(3, code_[at_]);
    if (!code_.substr(at_).starts_with(quote)) quote.resize(1);
    at_ += quote.size();
    while (Busy() && !code_.substr(at_).starts_with(quote)) {
      const std::string_view rest = code_.substr(at_);
      const char next = rest.size() > 1 ? rest[1] : '\0';
      if (rest[0] == '\\' && has('r')) {
        const size_t kept = next == quote[0] || next == '\\' ? 2 : 1;
        Take(kept, kept);
      } else if (rest[0] == '\\' && next == '\n') {
        at_ += 2;
      } else if (const size_t length = rest[0] == '\\' ? EscapeLength(rest, has('b')) : 0) {
        Take(length, has('b') ? 1 : std::max(1, std::countl_one(static_cast<uint8_t>(value_[0]))));
      } else if (has('f') && (rest[0] == '{' || rest[0] == '}')) {
        next == rest[0] ? Take(2, 1) : Take(FieldLength(rest), 0);
      } else {
        const size_t plain = std::min(rest.find_first_of("\\{}\"'\n", 1), rest.size());
        Take(plain, plain);
      }
    }
    at_ += quote.size();
  }

  const Text& source_;
  std::string_view code_;
  size_t at_;
  std::string_view value_;
  Text result_;
};

}  // namespace

Text Text::Joined(const Text& left, const Text& right) {
  Text text;
  text.left_ = &left;
  text.right_ = &right;
  text.joined_size_ = left.size() + right.size();
  return text;
}

void Text::AddRun(std::string_view bytes, Place place, bool written) const {
  if (bytes.empty()) return;
  const bool continues =
      written && !runs_.empty() && runs_.back().written && runs_.back().place.file == place.file &&
      runs_.back().place.offset + bytes_.size() - runs_.back().start == place.offset;
  if (!continues) runs_.push_back({bytes_.size(), place, written});
  bytes_ += bytes;
}

void Text::AppendWritten(std::string_view bytes, Place first) { AddRun(bytes, first, true); }

void Text::Append(std::string_view bytes, Place place) { AddRun(bytes, place, false); }

void Text::Append(const Text& other, size_t from, size_t count) { CopyRuns(other, from, count); }

void Text::CopyRuns(const Text& other, size_t from, size_t count) const {
  const std::string_view bytes = other.str();
  if (from >= bytes.size()) return;
  const size_t end = from + std::min(count, bytes.size() - from);
  for (auto next = std::ranges::upper_bound(other.runs_, from, {}, &Run::start); from < end;
       ++next) {
    const Run& run = *(next - 1);
    const size_t stop = next == other.runs_.end() ? end : std::min(end, next->start);
    Place place = run.place;
    if (run.written) place.offset += from - run.start;
    AddRun(bytes.substr(from, stop - from), place, run.written);
    from = stop;
    if (next == other.runs_.end()) break;
  }
}

const std::string& Text::str() const {
  if (left_ == nullptr) return bytes_;
  std::vector<const Text*> pending{right_, std::exchange(left_, nullptr)};
  while (!pending.empty()) {
    const Text* part = pending.back();
    pending.pop_back();
    if (part->size() == 0) continue;
    if (part->left_ == nullptr) {
      CopyRuns(*part, 0, std::string::npos);
    } else {
      pending.insert(pending.end(), {part->right_, part->left_});
    }
  }
  return bytes_;
}

bool Text::exact() const {
  return str().find(kHole) == std::string::npos && str().find(kSizeHole) == std::string::npos;
}

Place Text::PlaceOf(size_t index) const {
  if (str().empty()) return {};
  index = std::min(index, bytes_.size());
  const Run& run = *(std::ranges::upper_bound(runs_, index, {}, &Run::start) - 1);
  Place place = run.place;
  if (run.written) place.offset += index - run.start;
  return place;
}

Text MapLiteral(const Text& source, size_t begin, size_t end, std::string_view value) {
  return LiteralMapper(source, begin, end, value).Map();
}

}  // namespace scrutineer::analysis
