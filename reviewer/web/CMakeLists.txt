pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
find_path(MUSTACHE kainjow/mustache.hpp REQUIRED)

add_subdirectory(assets)
scrutineer_library(scrutineer_web
  SOURCES charts.cc highlight.cc pages.cc site.cc templates.cc views.cc visitors.cc
  DEPS scrutineer_service absl::time)
target_link_libraries(scrutineer_web PRIVATE PkgConfig::HTTPLIB OpenSSL::SSL)
add_dependencies(scrutineer_web web_assets)
