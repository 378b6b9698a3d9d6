#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "dynamic/device/cuda_driver.h"
#include "dynamic/device/device.h"
#include "dynamic/device/gpu_nodes.h"
#include "support/files.h"
#include "support/installation.h"

#define CUDA_TRY(function, ...) \
  RETURN_IF_ERROR(driver_.Check(driver_.function(__VA_ARGS__), #function))

namespace scrutineer::dynamic {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kThreads = 256;
constexpr unsigned kMaxBlocks = 792;
static_assert(kMaxBlocks * sizeof(Difference) <= kMaxCaptureBytes);

// Another process's kernel holds the GPU for a time slice, which is a millisecond or more.
constexpr auto kIdleLatency = 600us;

unsigned BlocksFor(uint64_t items) {
  return std::clamp<uint64_t>(items / (kThreads * 8), 1, kMaxBlocks);
}

class DeviceMemory : public SharedMemory {
 public:
  DeviceMemory(const CudaDriver& driver, CUcontext context) : driver_(driver), context_(context) {}

  ~DeviceMemory() override {
    driver_.cuCtxSetCurrent(context_);
    if (mapped_) driver_.cuMemUnmap(address, size);
    if (address != 0) driver_.cuMemAddressFree(address, size);
    if (handle_ != 0) driver_.cuMemRelease(handle_);
  }

  absl::Status Create(CUdevice device, uint64_t bytes) {
    const CUmemLocation location{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
    const CUmemAllocationProp properties{
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location = location};
    size_t granule = 0;
    CUDA_TRY(cuMemGetAllocationGranularity, &granule, &properties,
             CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    size = (bytes + granule - 1) / granule * granule;
    CUDA_TRY(cuMemCreate, &handle_, size, &properties, 0);
    CUdeviceptr reserved = 0;
    CUDA_TRY(cuMemAddressReserve, &reserved, size, 0, 0, 0);
    address = reserved;
    CUDA_TRY(cuMemMap, address, size, 0, handle_, 0);
    mapped_ = true;
    const CUmemAccessDesc access{.location = location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUDA_TRY(cuMemSetAccess, address, size, &access, 1);
    int exported = -1;
    CUDA_TRY(cuMemExportToShareableHandle, &exported, handle_,
             CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
    descriptor = Descriptor(exported);
    fcntl(exported, F_SETFD, FD_CLOEXEC);
    return absl::OkStatus();
  }

 private:
  const CudaDriver& driver_;
  CUcontext context_;
  CUmemGenericAllocationHandle handle_ = 0;
  bool mapped_ = false;
};

class CudaDevice : public Device {
 public:
  explicit CudaDevice(const CudaDriver& driver) : driver_(driver) {}

  ~CudaDevice() override {
    if (context_ == nullptr) return;
    flush_buffer_.reset();
    driver_.cuCtxSetCurrent(context_);
    if (results_ != nullptr) driver_.cuMemFreeHost(results_);
    if (module_ != nullptr) driver_.cuModuleUnload(module_);
    driver_.cuDevicePrimaryCtxRelease(device_);
  }

  absl::Status Open(int ordinal) {
    RETURN_IF_ERROR(CheckVersion());
    CUDA_TRY(cuDeviceGet, &device_, ordinal);
    std::array<char, 32> bus_id{};
    CUDA_TRY(cuDeviceGetPCIBusId, bus_id.data(), bus_id.size(), device_);
    ASSIGN_OR_RETURN(nodes_, FindGpuNodes(bus_id.data()));
    CUDA_TRY(cuDevicePrimaryCtxRetain, &context_, device_);
    CUDA_TRY(cuCtxSetCurrent, context_);
    ASSIGN_OR_RETURN(const std::string image, ReadFile(DataFolder() / "device/supervisor.fatbin"));
    CUDA_TRY(cuModuleLoadData, &module_, image.data());
    CUDA_TRY(cuModuleGetFunction, &compare_, module_, "Compare");
    CUDA_TRY(cuModuleGetFunction, &find_change_, module_, "FindChange");
    CUDA_TRY(cuModuleGetFunction, &nothing_, module_, "Nothing");
    CUDA_TRY(cuMemAllocHost, &results_, kMaxCaptureBytes);
    ASSIGN_OR_RETURN(flush_buffer_, Allocate(2 * Attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)));
    return absl::OkStatus();
  }

  v1::Environment Describe() const override {
    std::array<char, 256> name{};
    driver_.cuDeviceGetName(name.data(), name.size(), device_);
    int version = 0;
    driver_.cuDriverGetVersion(&version);
    v1::Environment environment;
    environment.set_device_kind(v1::DEVICE_KIND_CUDA);
    environment.set_device_name(name.data());
    (*environment.mutable_versions())["driver"] =
        fmt::format("{}.{}", version / 1000, version % 1000 / 10);
    return environment;
  }

  bool is_gpu() const override { return true; }

  std::string Architecture() const override {
    return fmt::format("{}.{}", Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                       Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  }

  std::string Selector() const override {
    CUuuid uuid{};
    driver_.cuDeviceGetUuid(&uuid, device_);
    const auto part = [&](int from, int to) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(uuid.bytes);
      return fmt::format("{:02x}", fmt::join(bytes + from, bytes + to, ""));
    };
    return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 6), part(6, 8), part(8, 10),
                       part(10, 16));
  }

  std::vector<std::filesystem::path> Nodes() const override { return nodes_; }

  double FloorMs(uint64_t bytes) const override {
    // The clock is in kHz, and there are two transfers in a cycle.
    const double bytes_per_ms = 2.0 * Attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                Attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
    if (bytes_per_ms == 0) return 0;
    // A harness that does not flush may find part of the data in L2, which is a few times faster.
    const double total = static_cast<double>(bytes);
    const double cached = std::min<double>(total, Attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
    return std::max(total - cached, total / 8) / bytes_per_ms;
  }

  double ArithmeticFloorMs(double flops, int bits) const override {
    // The tensor cores' dense rate for 16-bit numbers, in each multiprocessor and cycle. They take
    // 32-bit numbers as TF32, at half of it.
    const int generation = Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const double rate = generation == 9 ? 4096 : generation == 10 || generation == 11 ? 8192 : 2048;
    const double per_ms = rate * 16 / bits * Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                          Attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    return per_ms > 0 ? flops / per_ms : 0;
  }

  absl::StatusOr<uint64_t> FreeBytes() override {
    size_t available = 0;
    size_t total = 0;
    CUDA_TRY(cuCtxSetCurrent, context_);
    CUDA_TRY(cuMemGetInfo, &available, &total);
    return available;
  }

  absl::StatusOr<std::unique_ptr<SharedMemory>> Allocate(uint64_t bytes) override {
    CUDA_TRY(cuCtxSetCurrent, context_);
    auto memory = std::make_unique<DeviceMemory>(driver_, context_);
    RETURN_IF_ERROR(memory->Create(device_, bytes));
    return memory;
  }

  absl::Status Clear(const SharedMemory& memory) override {
    CUDA_TRY(cuCtxSetCurrent, context_);
    CUDA_TRY(cuMemsetD32Async, memory.address, 0, memory.size / 4, nullptr);
    return Finish();
  }

  absl::Status Fill(uint64_t address, uint16_t pattern, uint64_t bytes) override {
    if (bytes < 2 || address % 2 != 0) return absl::OkStatus();
    CUDA_TRY(cuCtxSetCurrent, context_);
    CUDA_TRY(cuMemsetD16Async, address, pattern, bytes / 2, nullptr);
    return Finish();
  }

  absl::Status Copy(uint64_t target, uint64_t source, uint64_t bytes) override {
    CUDA_TRY(cuCtxSetCurrent, context_);
    CUDA_TRY(cuMemcpyDtoDAsync, target, source, bytes, nullptr);
    return Finish();
  }

  absl::StatusOr<bool> Equal(uint64_t first, uint64_t second, uint64_t bytes) override {
    int* changed = static_cast<int*>(results_);
    *changed = 0;
    RETURN_IF_ERROR(
        Launch(find_change_, BlocksFor(bytes / 16), first, second, bytes / 16, changed));
    return *changed == 0;
  }

  absl::StatusOr<Difference> Compare(const Comparison& comparison) override {
    const unsigned blocks = BlocksFor(comparison.elements);
    RETURN_IF_ERROR(Launch(compare_, blocks, comparison, results_));
    Difference total;
    for (const Difference& part : std::span(static_cast<Difference*>(results_), blocks)) {
      total.Merge(part);
    }
    return total;
  }

  // The copy engine does this, so the runner's context keeps the multiprocessors.
  absl::StatusOr<std::string> Capture(std::span<const Stripe> stripes) override {
    CUDA_TRY(cuCtxSetCurrent, context_);
    char* const start = static_cast<char*>(results_);
    uint64_t used = 0;
    for (const Stripe& stripe : stripes) {
      if (used + stripe.width * stripe.rows > kMaxCaptureBytes) {
        return absl::InternalError("the sample is too large");
      }
      const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = stripe.address,
                               .srcPitch = stripe.pitch,
                               .dstMemoryType = CU_MEMORYTYPE_HOST,
                               .dstHost = start + used,
                               .dstPitch = stripe.width,
                               .WidthInBytes = stripe.width,
                               .Height = stripe.rows};
      CUDA_TRY(cuMemcpy2DAsync, &copy, nullptr);
      used += stripe.width * stripe.rows;
    }
    RETURN_IF_ERROR(Finish());
    return std::string(start, used);
  }

  absl::Status FlushCache() override { return Clear(*flush_buffer_); }

  absl::StatusOr<bool> IsIdle() override {
    RETURN_IF_ERROR(Launch(nothing_, 1));
    std::this_thread::sleep_for(kIdleLatency / 2);  // A waiting context takes the GPU back.
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(Launch(nothing_, 1));
    return std::chrono::steady_clock::now() - start < kIdleLatency;
  }

 private:
  int Attribute(CUdevice_attribute attribute) const {
    int value = 0;
    driver_.cuDeviceGetAttribute(&value, attribute, device_);
    return value;
  }

  // The supervisor's kernels need a driver of their toolkit's major version.
  absl::Status CheckVersion() const {
    int version = 0;
    CUDA_TRY(cuDriverGetVersion, &version);
    if (version / 1000 >= CUDA_VERSION / 1000) return absl::OkStatus();
    return absl::FailedPreconditionError(
        fmt::format("the NVIDIA driver is too old: it is for CUDA {}.{}, and this build needs one "
                    "for CUDA {}.0 or later",
                    version / 1000, version % 1000 / 10, CUDA_VERSION / 1000));
  }

  absl::Status Finish() const {
    CUDA_TRY(cuStreamSynchronize, nullptr);
    return absl::OkStatus();
  }

  template <typename... Arguments>
  absl::Status Launch(CUfunction kernel, unsigned blocks, Arguments... arguments) {
    std::array<void*, sizeof...(arguments) + 1> pointers = {static_cast<void*>(&arguments)...};
    CUDA_TRY(cuCtxSetCurrent, context_);
    CUDA_TRY(cuLaunchKernel, kernel, blocks, 1, 1, kThreads, 1, 1, 0, nullptr, pointers.data(),
             nullptr);
    return Finish();
  }

  const CudaDriver& driver_;
  CUdevice device_ = 0;
  std::vector<std::filesystem::path> nodes_;
  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction compare_ = nullptr;
  CUfunction find_change_ = nullptr;
  CUfunction nothing_ = nullptr;
  // Pinned host memory, which kernels write to directly.
  void* results_ = nullptr;
  std::unique_ptr<SharedMemory> flush_buffer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal) {
  const absl::StatusOr<CudaDriver>& driver = LoadCudaDriver();
  RETURN_IF_ERROR(driver.status());
  auto device = std::make_unique<CudaDevice>(*driver);
  // A file of ours that is missing must not pass for a GPU that is.
  if (const absl::Status opened = device->Open(ordinal); !opened.ok()) {
    return absl::FailedPreconditionError(opened.message());
  }
  return device;
}

}  // namespace scrutineer::dynamic
