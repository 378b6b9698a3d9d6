// The part of <torch/extension.h> that a kernel's host code uses, at a third of the cost.
#include <torch/types.h>
