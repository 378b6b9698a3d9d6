#include "reviewer/web/templates.h"

#include <kainjow/mustache.hpp>

#include "support/files.h"
#include "support/installation.h"

namespace scrutineer::web {
namespace {

namespace mustache = kainjow::mustache;

// Null and empty text are false, so that a section can test for them.
mustache::data ToData(const View& view) {
  if (view.is_object()) {
    mustache::data object;
    for (const auto& [name, value] : view.items()) object.set(name, ToData(value));
    return object;
  }
  if (view.is_array()) {
    mustache::data list(mustache::data::type::list);
    for (const View& element : view) list.push_back(ToData(element));
    return list;
  }
  if (view.is_number()) return {view.dump()};
  const auto* text = view.get_ptr<const std::string*>();
  if (text != nullptr && !text->empty()) return {*text};
  return {view == true};
}

}  // namespace

absl::StatusOr<Templates> Templates::Load() {
  Templates templates;
  for (const char* name : {"layout.html", "error.html", "finding.html", "list.html", "login.html",
                           "review.html", "style.css"}) {
    ASSIGN_OR_RETURN(templates.files_[name], ReadFile(DataFolder() / "web" / name));
  }
  return templates;
}

std::string Templates::Render(const std::string& page, const View& view) const {
  mustache::data data = ToData(view);
  data.set("page", mustache::partial([&] { return files_.at(page); }));
  data.set("finding", mustache::partial([&] { return files_.at("finding.html"); }));
  return mustache::mustache(files_.at("layout.html")).render(data);
}

std::string EscapeHtml(const std::string& text) { return mustache::html_escape(text); }

}  // namespace scrutineer::web
