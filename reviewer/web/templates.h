#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer::web {

// What a template is filled with.
using View = nlohmann::json;

// The files of reviewer/web/assets. Thread-safe.
class Templates {
 public:
  static absl::StatusOr<Templates> Load();

  // The page inside the layout. Every value is escaped, unless the template says {{{otherwise}}}.
  std::string Render(const std::string& page, const View& view) const;
  const std::string& style() const { return files_.at("style.css"); }

 private:
  std::map<std::string, std::string> files_;
};

std::string EscapeHtml(const std::string& text);

}  // namespace scrutineer::web
