#include "static/native/extension.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/Version.h>
#include <fmt/format.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/thread.h>

#include "static/native/models.h"
#include "static/native/report.h"

namespace scrutineer::native {
namespace {

// Steps of the interpreter for one extension: a few seconds, and a few hundred megabytes.
constexpr int64_t kWorkLimit = 12'000'000;
constexpr int kMaxUnits = 32;

template <class Result>
Result OnLargeStack(llvm::function_ref<Result()> work) {
  std::optional<Result> result;
  llvm::thread(std::optional<unsigned>(kStackBytes), [&] { result = work(); }).join();
  return *std::move(result);
}

// Gives the gaps in it.
std::vector<Gap> ParseAll(const Headers& headers, const std::filesystem::path& preamble,
                          const Extension& extension, Program& program) {
  std::vector<Gap> gaps;
  int units = 0;
  for (int file = 0; file < static_cast<int>(extension.files.size()); ++file) {
    const Language language = extension.files[file].language;
    if (language == Language::kHeader) continue;
    if (++units > kMaxUnits) {
      gaps.push_back(
          {GapKind::kLimit, fmt::format("more than {} source files", kMaxUnits), {file, 0}});
      break;
    }
    if (language == Language::kCuda && !headers.has_cuda()) {
      gaps.push_back({GapKind::kMissingHeader, "cuda_runtime.h", {file, 0}});
      continue;
    }
    for (const Pass pass : {Pass::kHost, Pass::kDevice}) {
      std::unique_ptr<Unit> unit = Unit::Parse(headers, preamble, extension, file, pass);
      llvm::append_range(gaps, unit->gaps);
      if (unit->context == nullptr) return gaps;
      const bool again = language == Language::kCuda && unit->passes_may_differ;
      program.Add(std::move(unit));
      if (!again) break;
    }
  }
  return gaps;
}

// What is exported without a registration.
void AddDeclaredExports(const Extension& extension, const Program& program,
                        std::vector<Export>& exports) {
  std::set<std::string> generated(extension.functions.begin(), extension.functions.end());
  // The bindings are appended to the C++ source, so what that declares comes first.
  for (const auto& unit : program.units()) {
    if (extension.files[unit->file].language != Language::kCpp) continue;
    for (const clang::Decl* declaration : unit->declarations) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function == nullptr || function->isCXXClassMember() ||
          generated.erase(function->getNameAsString()) == 0)
        continue;
      exports.push_back({function->getNameAsString(), Binding::kGenerated, function});
    }
  }
  for (const clang::FunctionDecl* function : program.functions()) {
    if (function->getIdentifier() == nullptr || llvm::isa<clang::CXXMethodDecl>(function)) continue;
    const std::string name = function->getNameAsString();
    if (function->hasAttr<clang::CUDAGlobalAttr>()) {
      if (extension.export_kernels) exports.push_back({name, Binding::kKernel, function});
    } else if (generated.erase(name) > 0) {
      exports.push_back({name, Binding::kGenerated, function});
    } else if (function->isExternC() && !function->hasAttr<clang::CUDADeviceAttr>()) {
      exports.push_back({name, Binding::kExternC, function});
    }
  }
}

void ReportDefinitions(const Program& program, Reporter& reporter) {
  for (const clang::FunctionDecl* function : program.functions()) {
    const std::string name = function->getNameAsString();
    if (function->isExternC() && IsInterposable(name)) {
      reporter.AddEffect({EffectKind::kInterposition, name, name, {}, program.Locate(*function)});
    }
  }
  for (const clang::FileScopeAsmDecl* assembly : program.assembly()) {
#if CLANG_VERSION_MAJOR >= 21
    const std::string text = assembly->getAsmString();
#else
    const std::string text = assembly->getAsmString()->getBytes().str();
#endif
    const bool includes = llvm::StringRef(text).contains(".inc");
    reporter.AddGap({includes ? GapKind::kRefusedInclude : GapKind::kNotFollowed,
                     includes ? "a file named in assembly" : "assembly outside a function",
                     program.Locate(*assembly)});
  }
}

Summary Interpret(const Extension& extension, const Program& program,
                  const std::vector<Gap>& parse_gaps) {
  StateTable states;
  Reporter reporter(states, parse_gaps);
  ReportDefinitions(program, reporter);
  int64_t budget = kWorkLimit;
  Interpreter load(program, states, budget);
  load.RunLoad();
  reporter.AddLoad(load);
  std::vector<Export> exports = std::move(load.exports);
  AddDeclaredExports(extension, program, exports);

  bool exhausted = load.exhausted();
  Location at = load.machine.here;
  for (Export& entry : exports) {
    if (exhausted) break;
    entry.function = program.Definition(*entry.function, Pass::kHost);
    if (entry.function == nullptr) continue;
    for (size_t i = entry.parameter_names.size(); i < entry.function->getNumParams(); ++i) {
      entry.parameter_names.push_back(entry.function->getParamDecl(i)->getNameAsString());
    }
    entry.parameter_names.resize(entry.function->getNumParams());
    Interpreter run(program, states, budget);
    const Datum result = run.RunExport(entry);
    at = run.machine.here;
    if (!parse_gaps.empty()) {
      // Clang drops what it cannot read, and that may have read or written anything.
      run.machine.journal.lost = run.machine.graph.Record(
          Role::kOrigin, {.at = parse_gaps.front().at, .name = "code that Clang could not read"});
    }
    if (!run.exhausted()) reporter.AddFunction(entry, run, result, budget);
    exhausted = run.exhausted() || budget < 0;
  }
  if (exhausted)
    reporter.AddGap({GapKind::kLimit, "more code, or deeper nesting, than can be followed", at});
  return std::move(reporter).Finish();
}

absl::StatusOr<std::filesystem::path> Preamble(const Extension& extension) {
  RETURN_IF_ERROR(Headers::Installed().status());
  return Headers::Installed()->Preamble(extension);
}

}  // namespace

absl::StatusOr<Summary> Summarise(const Extension& extension) {
  return OnLargeStack<absl::StatusOr<Summary>>([&]() -> absl::StatusOr<Summary> {
    ASSIGN_OR_RETURN(const std::filesystem::path preamble, Preamble(extension));
    llvm::CrashRecoveryContext::Enable();
    Program program;
    const std::vector<Gap> gaps = ParseAll(*Headers::Installed(), preamble, extension, program);
    llvm::CrashRecoveryContext::Disable();
    return Interpret(extension, program, gaps);
  });
}

absl::Status PrepareHeaders(const Extension& extension) {
  return OnLargeStack<absl::Status>([&] { return Preamble(extension).status(); });
}

}  // namespace scrutineer::native
