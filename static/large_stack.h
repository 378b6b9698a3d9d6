#pragma once

#include <cstddef>
#include <functional>

namespace scrutineer {

// Runs `work` on a stack with room for the deepest nesting that is followed. All its address space
// is taken at the start: a stack that had to grow at the limit on memory would end the process by a
// fault. If there is no room for it, that is an allocation failure. Calls may nest.
void RunOnLargeStack(const std::function<void()>& work);

// Whether half of that stack is in use, so that recursion must stop. False on any other stack.
bool StackIsDeep();

}  // namespace scrutineer
