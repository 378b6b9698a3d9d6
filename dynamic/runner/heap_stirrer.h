#pragma once

// Makes `malloc` hand out other addresses than it last did.
//
// Where a small buffer happens to lie can double a CPU kernel's time, and `malloc` returns the
// same one call after call. Stirring before each round turns that bias into noise.
extern "C" void ScrutineerStirHeap();
