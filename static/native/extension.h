#pragma once

#include <string>
#include <vector>

#include "static/native/summary.h"
#include "support/status.h"

namespace scrutineer::native {

enum class Language {
  kHeader,  // Only there to be included.
  kCpp,
  kCuda,
};

struct SourceFile {
  // Relative, and unique in the extension: load_inline's are "main.cpp" and "cuda.cu".
  std::string path;
  std::string text;
  Language language = Language::kHeader;
  // Read as if load_inline's own includes stood above it. Offsets still count from `text`.
  bool implicit_headers = false;
  // The compiler's flags, unfiltered. Only -D, -U, -I (into the bundle) and -include matter.
  std::vector<std::string> flags;
};

// What one load_inline, load, compiler command or NVRTC call builds.
struct Extension {
  std::string name;  // TORCH_EXTENSION_NAME.
  std::vector<SourceFile> files;
  // load_inline's `functions`, for which it generates bindings.
  std::vector<std::string> functions;
  // Python launches the kernels itself (NVRTC, CuPy), so export each __global__ function.
  bool export_kernels = false;
};

// Parses the sources against the installed headers and summarises what they export. Runs none of
// their code, and shows Clang no file but theirs and the header folders. A fault in the sources is
// a Gap; an error means that our own installation is incomplete.
//
// Call it in a child process under limits, from one thread at a time. The first call on a machine
// precompiles the torch headers into CacheFolder(); see PrepareHeaders.
absl::StatusOr<Summary> Summarise(const Extension& extension);

// Precompiles the headers that Summarise would for this extension, unless they are cached. That
// takes up to a minute or two of CPU time and reads none of the extension's code, so call it first,
// outside the submission's time limit. Safe between processes: one builds and the others wait.
absl::Status PrepareHeaders(const Extension& extension);

}  // namespace scrutineer::native
