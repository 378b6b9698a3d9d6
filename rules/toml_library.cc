#define TOML_IMPLEMENTATION
#include "rules/toml_library.h"
