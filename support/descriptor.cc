#include "support/descriptor.h"

#include <unistd.h>

namespace scrutineer {

void Descriptor::Close() {
  if (valid()) close(std::exchange(fd_, -1));
}

}  // namespace scrutineer
