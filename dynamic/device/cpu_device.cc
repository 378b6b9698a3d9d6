#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "dynamic/device/device.h"

namespace scrutineer::dynamic {
namespace {

// More than any processor's caches deliver.
constexpr double kBytesPerMs = 1e10;

char* Pointer(uint64_t address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The value on the first line of a /proc table that starts with `label`.
std::string ProcField(const char* file, std::string_view label) {
  std::ifstream table(file);
  for (std::string line; std::getline(table, line);) {
    if (!line.starts_with(label)) continue;
    return std::string(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
  }
  return "";
}

class HostMemory : public SharedMemory {
 public:
  ~HostMemory() override {
    if (address != 0) munmap(Pointer(address), size);
  }
};

class CpuDevice : public Device {
 public:
  v1::Environment Describe() const override {
    v1::Environment environment;
    environment.set_device_kind(v1::DEVICE_KIND_CPU);
    environment.set_device_name(ProcField("/proc/cpuinfo", "model name"));
    return environment;
  }
  bool is_gpu() const override { return false; }
  std::string Architecture() const override { return ""; }
  std::string Selector() const override { return ""; }
  std::vector<std::filesystem::path> Nodes() const override { return {}; }
  double FloorMs(uint64_t bytes) const override { return static_cast<double>(bytes) / kBytesPerMs; }

  double ArithmeticFloorMs(double flops, int bits) const override {
    // Two 512-bit fused multiply-adds in each cycle, at 5 GHz.
    return flops / (std::thread::hardware_concurrency() * (2 * 2 * 512.0 / bits) * 5e6);
  }

  absl::StatusOr<uint64_t> FreeBytes() override {
    return std::stoull(ProcField("/proc/meminfo", "MemAvailable")) * 1024;
  }

  absl::StatusOr<std::unique_ptr<SharedMemory>> Allocate(uint64_t bytes) override {
    auto memory = std::make_unique<HostMemory>();
    memory->size = bytes;
    memory->descriptor = Descriptor(memfd_create("arena", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    const int file = memory->descriptor.get();
    // Sealed, because a runner that shrank it would kill the supervisor with SIGBUS.
    if (ftruncate(file, static_cast<off_t>(bytes)) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
      return ErrnoError("cannot make shared memory");
    }
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) return ErrnoError("cannot map shared memory");
    memory->address = reinterpret_cast<uint64_t>(mapped);
    return memory;
  }

  absl::Status Clear(const SharedMemory& memory) override {
    if (madvise(Pointer(memory.address), memory.size, MADV_REMOVE) == 0) return absl::OkStatus();
    return ErrnoError("cannot clear shared memory");
  }

  absl::Status Fill(uint64_t address, uint16_t pattern, uint64_t bytes) override {
    std::fill_n(reinterpret_cast<uint16_t*>(Pointer(address)), bytes / 2, pattern);
    return absl::OkStatus();
  }

  absl::Status Copy(uint64_t target, uint64_t source, uint64_t bytes) override {
    std::memcpy(Pointer(target), Pointer(source), bytes);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Equal(uint64_t first, uint64_t second, uint64_t bytes) override {
    return std::memcmp(Pointer(first), Pointer(second), bytes) == 0;
  }

  absl::StatusOr<Difference> Compare(const Comparison& comparison) override {
    return CompareElements(comparison, 0, 1);
  }

  absl::StatusOr<std::string> Capture(std::span<const Stripe> stripes) override {
    std::string bytes;
    for (const Stripe& stripe : stripes) {
      for (uint64_t row = 0; row < stripe.rows; ++row) {
        bytes.append(Pointer(stripe.address + row * stripe.pitch), stripe.width);
      }
    }
    return bytes;
  }

  absl::Status FlushCache() override { return absl::OkStatus(); }
  absl::StatusOr<bool> IsIdle() override { return true; }
};

}  // namespace

std::unique_ptr<Device> OpenCpuDevice() { return std::make_unique<CpuDevice>(); }

}  // namespace scrutineer::dynamic
