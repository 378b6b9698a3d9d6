#pragma once

#include <stdexcept>

namespace scrutineer::compilers {

// Why a file goes to the stock compiler. These programs run inside the sandbox, where Abseil may
// not be installed, and every error has that one outcome.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace scrutineer::compilers
