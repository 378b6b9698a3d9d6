// Stands in for the CUDA runtime, and prints each launch and each copy to a device variable.

#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

struct Dimensions {
  unsigned x, y, z;
};

struct Configuration {
  Dimensions grid;
  Dimensions block;
  size_t shared_bytes;
  void* stream;
};

std::vector<Configuration> configurations;

// Registration happens before `main`.
std::map<const void*, std::string>& Names() {
  static std::map<const void*, std::string> names;
  return names;
}

}  // namespace

extern "C" {

void* __cudaRegisterFatBinary(void* binary) { return binary; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaInitModule() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction(void*, const void* host, const char* name) { Names()[host] = name; }
void __cudaRegisterVar(void*, const void* host, const char* name) { Names()[host] = name; }

unsigned __cudaPushCallConfiguration(Dimensions grid, Dimensions block, size_t bytes,
                                     void* stream) {
  configurations.push_back({grid, block, bytes, stream});
  return 0;
}

int __cudaPopCallConfiguration(Dimensions* grid, Dimensions* block, size_t* bytes, void** stream) {
  const Configuration last = configurations.back();
  configurations.pop_back();
  *grid = last.grid;
  *block = last.block;
  *bytes = last.shared_bytes;
  *stream = last.stream;
  return 0;
}

int __cudaGetKernel(const void** kernel, const void* host) {
  *kernel = host;
  return 0;
}

// Every kernel of the tests takes an int first.
int cudaLaunchKernel(const void* kernel, Dimensions grid, Dimensions block, int** arguments,
                     size_t bytes, void* stream) {
  std::printf("%s grid %u,%u block %u shared %zu stream %p first %d\n", Names().at(kernel).c_str(),
              grid.x, grid.y, block.x, bytes, stream, *arguments[0]);
  return 0;
}
[[gnu::alias("cudaLaunchKernel")]] decltype(cudaLaunchKernel) __cudaLaunchKernel;
[[gnu::alias("cudaLaunchKernel")]] decltype(cudaLaunchKernel) cudaLaunchCooperativeKernel;

int cudaMemcpyToSymbol(const void* variable, const void*, size_t bytes) {
  std::printf("%s gets %zu bytes\n", Names().at(variable).c_str(), bytes);
  return 0;
}
}
