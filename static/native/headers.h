#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "static/native/extension.h"

namespace scrutineer::native {

// Where Clang sees the extension's files.
inline constexpr std::string_view kBundleFolder = "/bundle/";

// The installed headers: how Clang finds them, what else it may see, and their precompiled form.
class Headers {
 public:
  // Found once.
  static const absl::StatusOr<Headers>& Installed();

  bool has_cuda() const { return has_cuda_; }

  // The precompiled headers that suit the extension, built unless the cache has them undamaged.
  absl::StatusOr<std::filesystem::path> Preamble(const Extension& extension) const;

  // A compiler for `input` that can open the header folders and `files`, and nothing else. The
  // files and `diagnostics` must outlive it.
  std::unique_ptr<clang::CompilerInstance> NewCompiler(
      const std::string& input, const std::filesystem::path& preamble,
      std::span<const SourceFile* const> files, clang::DiagnosticConsumer& diagnostics) const;

 private:
  static absl::StatusOr<Headers> Find();
  absl::StatusOr<std::filesystem::path> Precompile(const std::string& header,
                                                   const std::filesystem::path& base) const;

  std::shared_ptr<clang::CompilerInvocation> invocation_;
  std::vector<std::string> folders_;
  std::string key_;
  bool has_cuda_ = false;
};

}  // namespace scrutineer::native
