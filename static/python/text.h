#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scrutineer::analysis {

// A byte of a file in the Workspace.
struct Place {
  int file = -1;  // Negative where there is none.
  uint32_t offset = 0;

  auto operator<=>(const Place&) const = default;
};

// Stand in a Text for a part that is known only at run time.
inline constexpr char kHole = '\x1a';
inline constexpr char kSizeHole = '\x1c';  // A number worked out from tensors' sizes.

// The value of a Python string, and where each byte of it was written.
class Text {
 public:
  Text() = default;
  // Text that is written nowhere, such as a formatted number.
  Text(std::string_view bytes, Place place) { Append(bytes, place); }
  // Takes constant time. Both must outlive the result.
  static Text Joined(const Text& left, const Text& right);

  // `bytes` stand one after another in the file from `first`.
  void AppendWritten(std::string_view bytes, Place first);
  void Append(std::string_view bytes, Place place);
  void Append(const Text& other, size_t from = 0, size_t count = std::string::npos);

  size_t size() const { return left_ != nullptr ? joined_size_ : bytes_.size(); }
  const std::string& str() const;
  bool exact() const;
  Place PlaceOf(size_t index) const;

 private:
  struct Run {
    size_t start;
    Place place;
    bool written;
  };

  void AddRun(std::string_view bytes, Place place, bool written) const;
  void CopyRuns(const Text& other, size_t from, size_t count) const;

  // A joined text is flattened when it is first read.
  mutable std::string bytes_;
  mutable std::vector<Run> runs_;
  mutable const Text* left_ = nullptr;
  const Text* right_ = nullptr;
  size_t joined_size_ = 0;
};

// Lines `value` up with the adjacent string literals in source[begin, end) that produce it. For an
// f-string, `value` is its constant parts together.
Text MapLiteral(const Text& source, size_t begin, size_t end, std::string_view value);

}  // namespace scrutineer::analysis
