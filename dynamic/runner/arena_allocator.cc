// Loaded into a runner ahead of PyTorch, in place of the functions through which PyTorch gets
// memory. Outputs are then made in the arena, and reach the supervisor as offsets, with no copy on
// the clock. What does not fit goes to the original function.

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace {

class Heap {
 public:
  void Reset(uint64_t start, uint64_t end, uint64_t alignment) {
    start_ = start;
    end_ = end;
    alignment_ = alignment;
    if (end > start) free_[start] = end - start;
  }

  // Null if there is no room.
  void* Allocate(uint64_t bytes) {
    if (bytes == 0 || bytes > end_ - start_) return nullptr;
    bytes = (bytes + alignment_ - 1) / alignment_ * alignment_;
    const std::scoped_lock lock(mutex_);
    for (const auto [address, size] : free_) {
      if (size < bytes) continue;
      free_.erase(address);
      if (size > bytes) free_[address + bytes] = size - bytes;
      used_[address] = bytes;
      return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    }
    return nullptr;
  }

  bool Owns(const void* pointer) const {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    return address >= start_ && address < end_;
  }

  void Free(const void* pointer) {
    const std::scoped_lock lock(mutex_);
    const auto used = used_.extract(reinterpret_cast<uint64_t>(pointer));
    if (used.empty()) return;
    const auto block = free_.emplace(used.key(), used.mapped()).first;
    MergeWithNext(block);
    if (block != free_.begin()) MergeWithNext(std::prev(block));
  }

 private:
  using Blocks = std::map<uint64_t, uint64_t>;

  void MergeWithNext(Blocks::iterator block) {
    const auto next = std::next(block);
    if (next == free_.end() || block->first + block->second != next->first) return;
    block->second += next->second;
    free_.erase(next);
  }

  uint64_t start_ = 0;
  uint64_t end_ = 0;
  uint64_t alignment_ = 1;
  std::mutex mutex_;
  Blocks free_;
  Blocks used_;
};

// Never destroyed: PyTorch frees tensors while the process exits.
Heap& host_heap = *new Heap;
Heap& device_heap = *new Heap;

// A function of the loaded library whose file name contains `library`.
template <typename Function>
Function* Original(const char* library, const char* symbol) {
  std::string path = library;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, size_t, void* data) {
        auto& name = *static_cast<std::string*>(data);
        if (std::strstr(loaded->dlpi_name, name.c_str()) == nullptr) return 0;
        name = loaded->dlpi_name;
        return 1;
      },
      &path);
  return reinterpret_cast<Function*>(dlsym(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), symbol));
}

#define DRIVER(name) Original<decltype(name)>("libcuda.so", #name)

CUdeviceptr mapped_address = 0;
uint64_t mapped_size = 0;

uint64_t MapOnDevice(int descriptor, uint64_t size) {
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  const CUmemAccessDesc access{.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0},
                               .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a descriptor this way.
  void* shared = reinterpret_cast<void*>(static_cast<intptr_t>(descriptor));
  const bool mapped = DRIVER(cuMemImportFromShareableHandle)(
                          &handle, shared, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == 0 &&
                      DRIVER(cuMemAddressReserve)(&address, size, 0, 0, 0) == 0 &&
                      DRIVER(cuMemMap)(address, size, 0, handle, 0) == 0 &&
                      DRIVER(cuMemSetAccess)(address, size, &access, 1) == 0 &&
                      DRIVER(cuMemRelease)(handle) == 0;  // The mapping keeps the memory.
  mapped_address = mapped ? address : 0;
  mapped_size = size;
  return mapped_address;
}

}  // namespace

extern "C" uint64_t ScrutineerAttachArena(int descriptor, int on_gpu, uint64_t size,
                                          uint64_t heap_offset) {
  uint64_t address = 0;
  if (on_gpu != 0) {
    address = MapOnDevice(descriptor, size);
    if (address != 0) device_heap.Reset(address + heap_offset, address + size, 512);
  } else if (void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
             mapped != MAP_FAILED) {
    address = reinterpret_cast<uint64_t>(mapped);
    host_heap.Reset(address + heap_offset, address + size, 64);
  }
  return address;
}

extern "C" int ScrutineerDetachArena() {
  device_heap.Reset(0, 0, 1);
  const CUdeviceptr address = std::exchange(mapped_address, 0);
  return DRIVER(cuMemUnmap)(address, mapped_size) == 0 &&
         DRIVER(cuMemAddressFree)(address, mapped_size) == 0;
}

extern "C" int cudaMalloc(void** pointer, size_t bytes) {
  static auto* const original = Original<int(void**, size_t)>("libcudart", "cudaMalloc");
  *pointer = device_heap.Allocate(bytes);
  return *pointer != nullptr ? 0 : original(pointer, bytes);
}

extern "C" int cudaFree(void* pointer) {
  static auto* const original = Original<int(void*)>("libcudart", "cudaFree");
  static auto* const synchronize = Original<int()>("libcudart", "cudaDeviceSynchronize");
  if (!device_heap.Owns(pointer)) return original(pointer);
  // Programs rely on cudaFree waiting for the kernels that use the memory.
  const int status = synchronize();
  device_heap.Free(pointer);
  return status;
}

namespace c10 {

void* alloc_cpu(size_t bytes) {
  static auto* const original = Original<void*(size_t)>("libc10.so", "_ZN3c109alloc_cpuEm");
  void* pointer = host_heap.Allocate(bytes);
  return pointer != nullptr ? pointer : original(bytes);
}

void free_cpu(void* pointer) {
  static auto* const original = Original<void(void*)>("libc10.so", "_ZN3c108free_cpuEPv");
  if (host_heap.Owns(pointer)) {
    host_heap.Free(pointer);
  } else {
    original(pointer);
  }
}

}  // namespace c10
