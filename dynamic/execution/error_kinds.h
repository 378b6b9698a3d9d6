#pragma once

#include <string>
#include <string_view>

#include "scrutineer/v1/evidence.pb.h"

namespace scrutineer::dynamic {

// Whose fault an exception in a runner is.
struct ErrorKind {
  v1::FailureCause cause;
  // Completes "It ...". Empty for a plain crash.
  std::string lead;
  // The line that shows it, where that is not the exception's type.
  std::string line;
};

// `by_type` is what runner/errors.py made of the exception's type, `text` the messages of it and
// its causes, and `printed` what the runner wrote before. A verbose build prints its errors, and
// raises an exception without them.
ErrorKind ClassifyError(const std::string& by_type, std::string_view text,
                        std::string_view printed);

}  // namespace scrutineer::dynamic
