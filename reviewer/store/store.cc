#include "reviewer/store/store.h"

#include "reviewer/store/schema.h"

namespace scrutineer::store {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& url) {
  std::unique_ptr<Store> store(new Store(url));
  RETURN_IF_ERROR(Migrate(store->database_, Migrations()));
  return store;
}

absl::Status Store::CheckHealth() {
  RETURN_IF_ERROR(database_.Write([](Connection& sql) -> absl::Status {
    RETURN_IF_ERROR(sql.Execute(sql.dialect().take_turn));
    RETURN_IF_ERROR(sql.CheckIntact());
    // These take a writer's locks, and change nothing.
    RETURN_IF_ERROR(sql.Execute("DELETE FROM reviews WHERE created < 0"));
    return sql.Execute("DELETE FROM jobs WHERE review < 0");
  }));
  return database_.RecentDamage();
}

absl::Status Store::CheckWritable() {
  return database_.Write([](Connection& sql) -> absl::Status {
    RETURN_IF_ERROR(sql.Execute("INSERT INTO contents VALUES ('check', $1)", {Blob{"check"}}));
    return sql.Execute("DELETE FROM contents WHERE hash = 'check'");
  });
}

}  // namespace scrutineer::store
