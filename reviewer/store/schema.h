#pragma once

#include <span>
#include <string_view>

#include "reviewer/store/database.h"

namespace scrutineer::store {

struct Migration {
  std::string_view script;
  // What SQL cannot do, such as reading a Protobuf message. It runs after the script.
  absl::Status (*finish)(Connection&) = nullptr;
};

// Element n takes a store from version n to n + 1. One that has been released never changes.
std::span<const Migration> Migrations();

// Applies the migrations that the store lacks, all or none, and refuses a store that is newer.
absl::Status Migrate(Database& database, std::span<const Migration> migrations);

}  // namespace scrutineer::store
