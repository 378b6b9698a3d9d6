#include "dynamic/build/header_cache.h"

#include "dynamic/build/compilers/header_recipe.h"
#include "sandbox/process.h"
#include "support/cache_folder.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/installation.h"

namespace scrutineer::dynamic {
namespace {

namespace fs = std::filesystem;

// Each takes about 450 MB.
constexpr size_t kMaxHeaders = 8;
constexpr auto kCompileTimeout = std::chrono::minutes(10);
// It finds `c++` on the sandbox's PATH.
constexpr const char* kEnv = "/usr/bin/env";

fs::path OwnHeader(const std::string& name) { return DataFolder() / "compilers/include" / name; }

}  // namespace

HeaderCache::HeaderCache(const fs::path& parent, const sandbox::Toolchain& toolchain,
                         std::map<std::string, std::string> environment)
    : toolchain_(toolchain), environment_(std::move(environment)) {
  // The verbose output names the compiler's build, and what `native` means on this host.
  const auto compiler = sandbox::Run(
      {.arguments = {kEnv, "c++", "-v", "-march=native", "-E", "-x", "c++", "/dev/null"},
       .environment = environment_});
  if (!compiler.ok() || !compiler->status.success()) return;
  FieldHasher key;
  key.Add(compiler->errors).Add(toolchain.torch.string()).Add(toolchain.torch_version);
  key.Add(toolchain.python_include.string()).Add(toolchain.python_version);
  for (const char* name : compilers::kLightHeaders) key.Add(ReadFile(OwnHeader(name)).value_or(""));
  const fs::path folder = parent / key.Hex().substr(0, 16);
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) folder_ = folder;
}

absl::Status HeaderCache::Provide(const std::string& recipe_name,
                                  const std::stop_token& stop) const {
  const auto recipe = compilers::HeaderRecipe::Named(recipe_name);
  if (!recipe || folder_.empty()) return absl::InvalidArgumentError("there is no such recipe");
  const fs::path target = folder_ / recipe_name;
  ASSIGN_OR_RETURN(const Descriptor lock, Lock(target.string() + ".lock", stop));
  if (fs::exists(target)) return absl::OkStatus();

  ASSIGN_OR_RETURN(const TemporaryFolder draft, TemporaryFolder::Create(folder_));
  const fs::path header = OwnHeader(recipe->header);
  const fs::path torch = toolchain_.torch / "include";
  sandbox::Command command{
      .arguments = {kEnv, "c++", "-isystem", torch, "-isystem", torch / "torch/csrc/api/include",
                    "-isystem", toolchain_.python_include, "-x", "c++-header", header, "-o",
                    draft.path() / (recipe->header + ".gch")},
      .environment = environment_,
      .background = true};
  command.arguments.insert(command.arguments.end(), recipe->flags.begin(), recipe->flags.end());
  ASSIGN_OR_RETURN(const sandbox::RunResult result,
                   sandbox::Run(command, {.timeout = kCompileTimeout, .stop = stop}));
  if (!result.status.success()) return absl::InternalError(result.errors);
  // The compiler reads this instead where a macro makes the precompiled one unfit.
  ASSIGN_OR_RETURN(const std::string text, ReadFile(header));
  RETURN_IF_ERROR(WriteFile(draft.path() / recipe->header, text));
  if (rename(draft.path().c_str(), target.c_str()) != 0) return ErrnoError("cannot keep a header");
  DropOldest(folder_, kMaxHeaders,
             [](const fs::path& path) { return path.extension() != ".lock"; });
  return absl::OkStatus();
}

}  // namespace scrutineer::dynamic
