#pragma once

// toml++, as toml_library.cc compiles it. The packaged shared library will not do: it aborts on
// some mistyped table headers, and a rule set may come from a request.
#define TOML_HEADER_ONLY 0
#define TOML_MAX_NESTED_VALUES 16
// Its parser reports those mistakes properly once the assertion is passed.
#define TOML_ASSERT(condition) static_cast<void>(0)
#pragma push_macro("NDEBUG")
#undef NDEBUG  // With it, the assertions become assumptions for the optimiser.
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")
