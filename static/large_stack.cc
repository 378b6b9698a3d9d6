#include "static/large_stack.h"

#include <pthread.h>

#include <cstdlib>
#include <new>

namespace scrutineer {
namespace {

constexpr ptrdiff_t kStackBytes = ptrdiff_t{128} << 20;

thread_local const char* stack_start = nullptr;

void* Start(void* work) {
  stack_start = static_cast<const char*>(__builtin_frame_address(0));
  (*static_cast<const std::function<void()>*>(work))();
  return nullptr;
}

}  // namespace

void RunOnLargeStack(const std::function<void()>& work) {
  if (stack_start != nullptr) return work();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, Start, const_cast<std::function<void()>*>(&work)) != 0) {
    if (const std::new_handler handler = std::get_new_handler()) handler();
    std::abort();
  }
  pthread_attr_destroy(&attributes);
  pthread_join(thread, nullptr);
}

bool StackIsDeep() {
  return stack_start != nullptr &&
         stack_start - static_cast<const char*>(__builtin_frame_address(0)) > kStackBytes / 2;
}

}  // namespace scrutineer
