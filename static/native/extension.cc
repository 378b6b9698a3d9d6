#include "static/native/extension.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/CharInfo.h>
#include <clang/Basic/Version.h>
#include <fmt/format.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/ErrorHandling.h>

#include <mutex>
#include <new>

#include "static/large_stack.h"
#include "static/native/models.h"
#include "static/native/report.h"

namespace scrutineer::native {
namespace {

// Steps of the interpreter for one extension: a few seconds, and a few hundred megabytes.
constexpr int64_t kWorkLimit = 12'000'000;
constexpr int kMaxUnits = 32;
// The same for all variants together. Those that do not fit are left out.
constexpr int64_t kVariantWorkLimit = 2'000'000;
constexpr size_t kMaxFlags = 2;

template <class Result>
Result OnLargeStack(llvm::function_ref<Result()> work) {
  std::optional<Result> result;
  // LLVM allocates with malloc, and would abort where `new` calls the handler.
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) {
      if (const std::new_handler handler = std::get_new_handler()) handler();
      std::abort();
    });
  });
  RunOnLargeStack([&] { result = work(); });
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

// What decides whether the real build works, where the C++ source was read whole.
void DescribeBindings(const Extension& extension, const Program& program, Summary& summary) {
  for (const clang::FunctionDecl* function : program.functions()) {
    const std::string symbol = function->getNameAsString();
    if (llvm::StringRef name = symbol; name.consume_front("PyInit_"))
      summary.modules.push_back(name.str());
    for (const auto* mark : function->specific_attrs<clang::AnnotateAttr>()) {
      if (llvm::StringRef name = mark->getAnnotation(); name.consume_front("module:"))
        summary.modules.push_back(name.str());
    }
  }
  for (const auto& unit : program.units()) {
    if (extension.files[unit->file].language != Language::kCpp || !unit->gaps.empty()) continue;
    if (std::ranges::any_of(unit->declarations, llvm::IsaPred<clang::UsingDirectiveDecl>)) continue;
    for (const std::string& name : extension.functions) {
      clang::IdentifierInfo& identifier = unit->context->Idents.get(name);
      if (clang::isValidAsciiIdentifier(name) && !identifier.hasMacroDefinition() &&
          unit->context->getTranslationUnitDecl()->lookup(&identifier).empty()) {
        summary.undeclared_functions.push_back(name);
      }
    }
  }
}

// The entry once for each setting of its first few flags.
std::vector<Export> Variants(const Export& entry) {
  std::vector<Export> variants = {entry};
  for (const clang::ParmVarDecl* parameter : entry.function->parameters()) {
    if (!parameter->getType()->isBooleanType() || variants.front().flags.size() == kMaxFlags)
      continue;
    for (size_t i = 0, count = variants.size(); i < count; ++i) {
      variants.push_back(Export(variants[i]));
      variants[i].flags.emplace_back(parameter->getFunctionScopeIndex(), false);
      variants.back().flags.emplace_back(parameter->getFunctionScopeIndex(), true);
    }
  }
  if (variants.size() == 1) variants.clear();
  return variants;
}

Summary Interpret(const Extension& extension, const Program& program,
                  const std::vector<Gap>& parse_gaps) {
  StateTable states;
  Reporter reporter(states, parse_gaps);
  ReportDefinitions(program, reporter);
  int64_t budget = kWorkLimit;
  int64_t variant_budget = kVariantWorkLimit;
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
    for (const Export& variant : Variants(entry)) {
      if (exhausted || !parse_gaps.empty() || variant_budget < 0) break;
      Interpreter again(program, states, variant_budget);
      const Datum its_result = again.RunExport(variant);
      if (!again.exhausted()) reporter.AddFunction(variant, again, its_result, variant_budget);
    }
  }
  if (exhausted)
    reporter.AddGap({GapKind::kLimit, "more code, or deeper nesting, than can be followed", at});
  Summary summary = std::move(reporter).Finish();
  DescribeBindings(extension, program, summary);
  return summary;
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
