#pragma once

#include "dynamic/build/compilers/editor.h"

namespace scrutineer::compilers {

// Turns each `kernel<<<configuration>>>` into what nvcc makes of it: a call of the kernel's host
// function, after the configuration has been handed to the runtime. Throws Declined.
void RewriteLaunches(Tokens tokens, Editor& editor);

}  // namespace scrutineer::compilers
