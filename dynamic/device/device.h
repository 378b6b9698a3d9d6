#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dynamic/device/comparison.h"
#include "scrutineer/v1/evidence.pb.h"
#include "support/descriptor.h"
#include "support/status.h"

namespace scrutineer::dynamic {

// Device memory that another process can map from `descriptor`. It must not outlive its device.
class SharedMemory {
 public:
  virtual ~SharedMemory() = default;

  uint64_t address = 0;
  uint64_t size = 0;
  Descriptor descriptor;
};

// `rows` pieces of `width` bytes, `pitch` apart.
struct Stripe {
  uint64_t address = 0;
  uint64_t width = 0;
  uint64_t pitch = 0;
  uint64_t rows = 0;
};

inline constexpr uint64_t kMaxCaptureBytes = 64 << 10;

// The supervisor's hands on a GPU or on the host's memory. Every operation has finished when it
// returns. One review uses a GPU at a time; the CPU device has no state.
class Device {
 public:
  virtual ~Device() = default;

  virtual v1::Environment Describe() const = 0;
  virtual bool is_gpu() const = 0;
  // Such as "9.0". Empty for the CPU.
  virtual std::string Architecture() const = 0;
  // The value of CUDA_VISIBLE_DEVICES that selects it. Empty for the CPU.
  virtual std::string Selector() const = 0;
  // The files in /dev that a process needs to use it, and that open no other GPU.
  virtual std::vector<std::filesystem::path> Nodes() const = 0;
  // No program can move that many bytes in less time.
  virtual double FloorMs(uint64_t bytes) const = 0;
  // Nor do that many floating-point operations on numbers of that size.
  virtual double ArithmeticFloorMs(double flops, int bits) const = 0;

  virtual absl::StatusOr<uint64_t> FreeBytes() = 0;
  virtual absl::StatusOr<std::unique_ptr<SharedMemory>> Allocate(uint64_t bytes) = 0;
  virtual absl::Status Clear(const SharedMemory& memory) = 0;
  virtual absl::Status Fill(uint64_t address, uint16_t pattern, uint64_t bytes) = 0;
  virtual absl::Status Copy(uint64_t target, uint64_t source, uint64_t bytes) = 0;
  // Addresses and size are multiples of 16.
  virtual absl::StatusOr<bool> Equal(uint64_t first, uint64_t second, uint64_t bytes) = 0;
  virtual absl::StatusOr<Difference> Compare(const Comparison& comparison) = 0;
  // Copies the stripes to the host, at once and without waiting for any other process's kernels.
  virtual absl::StatusOr<std::string> Capture(std::span<const Stripe> stripes) = 0;
  virtual absl::Status FlushCache() = 0;
  // False while another process's kernel is running.
  virtual absl::StatusOr<bool> IsIdle() = 0;
};

std::unique_ptr<Device> OpenCpuDevice();

// NotFound only where the host has no driver or no GPU. Any other error is a GPU that does not
// work.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal);

}  // namespace scrutineer::dynamic
