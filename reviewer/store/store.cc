#include "reviewer/store/store.h"

#include "reviewer/store/schema.h"

namespace scrutineer::store {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& url) {
  std::unique_ptr<Store> store(new Store(url));
  RETURN_IF_ERROR(Migrate(store->database_, Migrations()));
  return store;
}

absl::Status Store::CheckWritable() {
  return database_.Write([](Connection& sql) -> absl::Status {
    RETURN_IF_ERROR(sql.Execute("INSERT INTO contents VALUES ('check', $1)", {Blob{"check"}}));
    return sql.Execute("DELETE FROM contents WHERE hash = 'check'");
  });
}

}  // namespace scrutineer::store
