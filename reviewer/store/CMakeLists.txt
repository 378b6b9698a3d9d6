find_package(SQLite3 REQUIRED)
find_package(PostgreSQL REQUIRED)

scrutineer_library(scrutineer_store
  SOURCES contents.cc database.cc deletions.cc history.cc listing.cc postgres_connection.cc
          queue.cc reviews.cc schema.cc sessions.cc sqlite_connection.cc store.cc
  DEPS scrutineer_grpc scrutineer_support)
target_link_libraries(scrutineer_store PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL)
