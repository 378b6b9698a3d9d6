#pragma once

#include <span>
#include <string_view>

#include "reviewer/store/database.h"

namespace scrutineer::store {

// Element n takes a store from version n to n + 1. One that has been released never changes.
std::span<const std::string_view> Migrations();

// Applies the migrations that the store lacks, all or none, and refuses a store that is newer.
absl::Status Migrate(Database& database, std::span<const std::string_view> migrations);

}  // namespace scrutineer::store
