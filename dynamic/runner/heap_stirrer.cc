#include "heap_stirrer.h"

#include <array>
#include <cstdlib>
#include <random>
#include <utility>

namespace {

// glibc reuses the block of a size class that was freed last. Larger ones are cut from the heap.
constexpr size_t kClassBytes = 16;
constexpr size_t kSmallClasses = 64;
constexpr size_t kMaxLargeBytes = 16 << 10;
constexpr size_t kBlocksInPlay = 4;

using Pool = std::array<void*, 32>;

// Takes the blocks that are next in line, and gives back others from the pool.
void Exchange(Pool& pool, size_t bytes, std::minstd_rand& random) {
  std::array<void*, kBlocksInPlay> taken{};
  for (void*& block : taken) block = std::malloc(bytes);
  for (void* block : taken) std::free(std::exchange(pool[random() % pool.size()], block));
}

}  // namespace

extern "C" void ScrutineerStirHeap() {
  static std::minstd_rand random(std::random_device{}());
  static std::array<Pool, kSmallClasses + 1> pools{};
  for (size_t size_class = 1; size_class <= kSmallClasses; ++size_class) {
    Pool& pool = pools[size_class];
    for (void*& block : pool) {
      if (block == nullptr) block = std::malloc(size_class * kClassBytes);
    }
    Exchange(pool, size_class * kClassBytes, random);
  }
  Exchange(pools[0], kSmallClasses * kClassBytes + random() % kMaxLargeBytes, random);
}
