#include "support/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

namespace scrutineer {

void Descriptor::Close() {
  if (valid()) close(std::exchange(fd_, -1));
}

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("cannot make a pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::StatusOr<Descriptor> MakeMemoryFile(std::string_view content) {
  Descriptor file(memfd_create("scrutineer", MFD_CLOEXEC));
  if (pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    return ErrnoError("cannot make a file in memory");
  }
  return file;
}

}  // namespace scrutineer
