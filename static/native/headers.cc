#include "static/native/headers.h"

#include <clang/Basic/Version.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <fmt/format.h>
#include <llvm/Support/VirtualFileSystem.h>
#if CLANG_VERSION_MAJOR >= 22
#include <clang/Driver/CreateInvocationFromArgs.h>
#endif

#include "sandbox/toolchain.h"
#include "static/native/seal.h"
#include "support/cache_folder.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/installation.h"

namespace scrutineer::native {
namespace {

namespace fs = std::filesystem;
namespace vfs = llvm::vfs;

// Our own headers keep this name wherever we are installed, so that a moved bundle keeps its cache.
constexpr std::string_view kOwnFolder = "/scrutineer";
constexpr std::string_view kPrelude = "prelude.h";
constexpr std::string_view kCcclPrelude = "prelude_cccl.h";
// Decides what `<<<>>>` calls. For a version that it has not heard of, Clang calls a function that
// CUDA has dropped, so this is one that every supported Clang knows.
constexpr std::string_view kLaunchConvention = "-target-sdk-version=12.0";

fs::path OwnFolder() { return DataFolder() / "native"; }

bool IsWithin(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

// Everything outside the given folders does not exist. `..` is resolved before the disk is asked,
// so it cannot climb out through a link.
class ConfinedFileSystem : public vfs::ProxyFileSystem {
 public:
  explicit ConfinedFileSystem(std::vector<std::string> folders)
      : ProxyFileSystem(vfs::createPhysicalFileSystem()), folders_(std::move(folders)) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    const auto real = Resolve(path);
    if (!real) return Absent();
    auto found = getUnderlyingFS().status(*real);
    return found ? vfs::Status::copyWithNewName(*found, path) : found;
  }
  bool exists(const llvm::Twine& path) override { return static_cast<bool>(status(path)); }
  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    const auto real = Resolve(path);
    if (!real) return Absent();
    return vfs::File::getWithPath(getUnderlyingFS().openFileForRead(*real), path);
  }
  vfs::directory_iterator dir_begin(const llvm::Twine&, std::error_code& error) override {
    error = Absent();
    return {};
  }
  std::error_code getRealPath(const llvm::Twine&, llvm::SmallVectorImpl<char>&) override {
    return Absent();
  }

 private:
  static std::error_code Absent() {
    return std::make_error_code(std::errc::no_such_file_or_directory);
  }

  std::optional<std::string> Resolve(const llvm::Twine& name) const {
    llvm::SmallString<256> normal;
    name.toVector(normal);
    llvm::sys::path::remove_dots(normal, /*remove_dot_dot=*/true);
    std::string path(normal);
    if (path.find('\0') != std::string::npos) return std::nullopt;
    if (IsWithin(path, kOwnFolder)) return own_folder_ + path.substr(kOwnFolder.size());
    for (const std::string& folder : folders_) {
      if (IsWithin(path, folder)) return path;
    }
    return std::nullopt;
  }

  std::vector<std::string> folders_;
  std::string own_folder_ = OwnFolder();
};

class ErrorLog : public clang::DiagnosticConsumer {
 public:
  explicit ErrorLog(llvm::raw_ostream& log) : log_(log) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    if (diagnostic.hasSourceManager())
      diagnostic.getLocation().print(log_, diagnostic.getSourceManager());
    log_ << ": " << message << '\n';
  }

 private:
  llvm::raw_ostream& log_;
};

std::vector<std::string> DriverArguments(const sandbox::Toolchain& toolchain) {
  std::vector<std::string> arguments = {
      "/usr/bin/clang++", "--no-default-config", "-fsyntax-only", "-std=c++20",
      // With modules, Clang 19 merges a preamble's host and
      // device overloads, and `new` or `malloc` loses one.
      "-Xclang", "-fno-cxx-modules", "-Wno-everything", "-ferror-limit=0", "-fno-spell-checking",
      "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-resource-dir",
      fmt::format("{}/clang", kOwnFolder), fmt::format("-isystem{}/include", kOwnFolder),
      "-DTORCH_API_INCLUDE_EXTENSION_H"};
  std::vector<fs::path> folders = {toolchain.python_include};
  if (!toolchain.torch.empty()) {
    folders.push_back(toolchain.torch / "include");
    folders.push_back(toolchain.torch / "include/torch/csrc/api/include");
  }
  if (toolchain.cuda_home.empty()) {
    arguments.emplace_back("-xc++");
  } else {
    arguments.insert(arguments.end(), {"-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_90",
                                       "-nocudainc", "-nocudalib", "--cuda-path=/scrutineer",
                                       "-Xclang", std::string(kLaunchConvention)});
    folders.push_back(toolchain.cuda_home / "include");
    folders.push_back(toolchain.cuda_home / "include/cccl");
    if (!toolchain.torch.empty()) {
      folders.push_back(toolchain.torch.parent_path() / "nvidia/cudnn/include");
    }
  }
  for (const fs::path& folder : folders) {
    if (!folder.empty()) arguments.push_back("-isystem" + folder.string());
  }
  arguments.emplace_back("/dev/null");
  return arguments;
}

// Each package of headers has one of these files, and rewrites it when it is upgraded.
void AddVersions(const fs::path& folder, FieldHasher& key) {
  for (const char* name : {"features.h", "version", "Python.h", "torch/version.h", "cuda.h",
                           "cublas_api.h", "cusparse.h", "cusolverDn.h", "cub/version.cuh"}) {
    std::error_code absent;
    const auto time = fs::last_write_time(folder / name, absent);
    if (!absent) key.Add(fmt::format("{} {}", name, time.time_since_epoch().count()));
  }
}

}  // namespace

const absl::StatusOr<Headers>& Headers::Installed() {
  static const auto* const headers = new absl::StatusOr<Headers>(Find());
  return *headers;
}

absl::StatusOr<Headers> Headers::Find() {
  ASSIGN_OR_RETURN(const sandbox::Toolchain toolchain, sandbox::FindToolchain());
  const std::vector<std::string> arguments = DriverArguments(toolchain);
  FieldHasher key;
  key.Add(clang::getClangFullVersion()).Add(toolchain.torch_version);
  std::vector<const char*> words;
  for (const std::string& argument : arguments) {
    words.push_back(argument.c_str());
    key.Add(argument);
  }
  Headers headers;
  headers.has_cuda_ = !toolchain.cuda_home.empty();
  headers.invocation_ = clang::createInvocation(words);
  if (!headers.invocation_) return absl::InternalError("Clang refused its own command line");
  for (auto& entry : headers.invocation_->getHeaderSearchOpts().UserEntries) {
    // Debian's driver looks for the resource folder on the real disk, and falls back to its own
    // package, which a host with only the bundle lacks.
    if (IsWithin(entry.Path, "/usr/include/clang")) {
      entry.Path = fmt::format("{}/clang/include", kOwnFolder);
    }
    if (IsWithin(entry.Path, kOwnFolder)) continue;
    entry.Path = fs::weakly_canonical(entry.Path);
    headers.folders_.push_back(entry.Path);
    AddVersions(entry.Path, key.Add(entry.Path));
  }
  if (headers.has_cuda_) headers.folders_.emplace_back("/usr/local/cuda/include");
  for (const std::string_view name : {kPrelude, kCcclPrelude}) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(OwnFolder() / "include" / name));
    key.Add(text);
  }
  headers.key_ = key.Hex().substr(0, 32);
  return headers;
}

std::unique_ptr<clang::CompilerInstance> Headers::NewCompiler(
    const std::string& input, const fs::path& preamble, std::span<const SourceFile* const> files,
    clang::DiagnosticConsumer& diagnostics) const {
  auto invocation = std::make_shared<clang::CompilerInvocation>(*invocation_);
  clang::FrontendOptions& frontend = invocation->getFrontendOpts();
  frontend.Inputs = {clang::FrontendInputFile(input, frontend.Inputs.front().getKind())};
  frontend.DisableFree = false;
  frontend.SkipFunctionBodies = true;
  clang::PreprocessorOptions& preprocessor = invocation->getPreprocessorOpts();
  preprocessor.ImplicitPCHInclude = preamble;
  preprocessor.AllowPCHWithCompilerErrors = true;
  preprocessor.DisablePragmaDebugCrash = true;
  // The file's name already covers all that it was built from.
  preprocessor.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::All;
  invocation->getDiagnosticOpts().ShowCarets = false;

  std::vector<std::string> folders = folders_;
  if (!preamble.empty()) folders.push_back(preamble.parent_path());
  auto bundle = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
  for (const SourceFile* file : files) {
    bundle->addFile(std::string(kBundleFolder) + file->path, 0,
                    llvm::MemoryBuffer::getMemBuffer(file->text));
  }
  auto visible = llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(
      llvm::makeIntrusiveRefCnt<ConfinedFileSystem>(std::move(folders)));
  visible->pushOverlay(bundle);

#if CLANG_VERSION_MAJOR >= 21
  auto compiler = std::make_unique<clang::CompilerInstance>(std::move(invocation));
#else
  auto compiler = std::make_unique<clang::CompilerInstance>();
  compiler->setInvocation(std::move(invocation));
#endif
#if CLANG_VERSION_MAJOR >= 22
  compiler->setVirtualFileSystem(visible);
  compiler->createDiagnostics(&diagnostics, /*ShouldOwnClient=*/false);
  compiler->createFileManager();
#elif CLANG_VERSION_MAJOR >= 20
  compiler->createDiagnostics(*visible, &diagnostics, /*ShouldOwnClient=*/false);
  compiler->createFileManager(visible);
#else
  compiler->createDiagnostics(&diagnostics, /*ShouldOwnClient=*/false);
  compiler->createFileManager(visible);
#endif
  // Read on after a missing header.
  compiler->getDiagnostics().setFatalsAsError(true);
  return compiler;
}

absl::StatusOr<fs::path> Headers::Precompile(const std::string& header,
                                             const fs::path& base) const {
  const fs::path folder = fs::absolute(CacheFolder() / "preambles" / key_).lexically_normal();
  fs::path output = folder / (header + ".pch");
  std::error_code ignored;  // Opening the lock reports it.
  if (IsSealed(output, base)) return output;
  const absl::StatusOr<Descriptor> lock = Lock(folder / "lock");
  if (!lock.ok()) {
    return absl::Status(lock.status().code(), MessageOf(lock.status()) + " (set SCRUTINEER_CACHE)");
  }
  if (IsSealed(output, base)) return output;
  fs::remove(output, ignored);

  // Errors in installed headers cost coverage later, far from their cause, so they are kept.
  llvm::raw_fd_ostream log((folder / (header + ".log")).string(), ignored);
  ErrorLog diagnostics(log);
  const auto compiler =
      NewCompiler(fmt::format("{}/include/{}", kOwnFolder, header), base, {}, diagnostics);
  compiler->getFrontendOpts().OutputFile = output;  // Renamed into place when it is whole.
  compiler->getFrontendOpts().ProgramAction = clang::frontend::GeneratePCH;
  clang::GeneratePCHAction action;
  compiler->ExecuteAction(action);
  if (!fs::exists(output, ignored)) {
    return absl::InternalError(fmt::format("cannot precompile headers into {}", output.string()));
  }
  RETURN_IF_ERROR(Seal(output, base));
  return output;
}

absl::StatusOr<fs::path> Headers::Preamble(const Extension& extension) const {
  ASSIGN_OR_RETURN(fs::path base, Precompile(std::string(kPrelude), {}));
  // Only a guess at what will be included. A wrong one costs time and changes no result.
  const bool uses_cccl = std::ranges::any_of(extension.files, [](const SourceFile& file) {
    return llvm::StringRef(file.text).contains("<cub/") ||
           llvm::StringRef(file.text).contains("<thrust/");
  });
  if (uses_cccl && has_cuda_) return Precompile(std::string(kCcclPrelude), base);
  return base;
}

}  // namespace scrutineer::native
