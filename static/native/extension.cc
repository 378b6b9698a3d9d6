#include "static/native/extension.h"

namespace scrutineer::native {

absl::StatusOr<Summary> Summarise(const Extension&) {
  return Summary{.gaps = {{.kind = GapKind::kNotFollowed, .what = "native code was not read"}}};
}

absl::Status PrepareHeaders(const Extension&) { return absl::OkStatus(); }

}  // namespace scrutineer::native
