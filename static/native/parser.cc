#include "static/native/parser.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/Version.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/MultiplexExternalSemaSource.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/TemplateInstCallback.h>
#include <clang/Serialization/ASTReader.h>
#include <fmt/format.h>
#include <llvm/Support/CrashRecoveryContext.h>

#include "static/large_stack.h"
#include "static/native/prologue.h"
#include "support/text.h"

namespace scrutineer::native {
namespace {

using clang::SourceLocation;
using llvm::StringRef;

constexpr int64_t kMaxTokens = 12'000'000;
constexpr int64_t kMaxInstantiations = 400'000;
constexpr size_t kMaxGaps = 20;
constexpr size_t kMaxMessageBytes = 300;

// Whenever a template's instance is used, Clang looks for redeclarations in other modules by
// reading all that template's instances. There are no other modules here.
class SinglePreamble : public clang::MultiplexExternalSemaSource {
 public:
  explicit SinglePreamble(clang::ASTReader* reader)
      : MultiplexExternalSemaSource(reader, new clang::ExternalSemaSource) {}

  void CompleteRedeclChain(const clang::Decl*) override {}
};

class ParsedUnit : public Unit, public clang::DiagnosticConsumer, public clang::ASTFrontendAction {
 public:
  explicit ParsedUnit(const Extension& extension) : extension_(extension) {
    for (size_t i = 0; i < extension.files.size(); ++i) {
      indices_[std::string(kBundleFolder) + extension.files[i].path] = static_cast<int>(i);
    }
  }
  ~ParsedUnit() override {
    if (context != nullptr) ASTFrontendAction::EndSourceFile();
  }

  void Run(const Headers& headers, const std::filesystem::path& preamble);

  Location Locate(SourceLocation place) const override {
    if (place.isInvalid()) return {};
    const clang::SourceManager& sources = compiler_->getSourceManager();
    if (sources.isLoadedSourceLocation(place)) return {};
    for (const SourceLocation spot : {sources.getFileLoc(place), sources.getExpansionLoc(place)}) {
      const auto [id, offset] = sources.getDecomposedLoc(spot);
      const auto found = own_files_.find(id);
      if (found != own_files_.end()) return {found->second, offset};
    }
    return {};
  }

  void AddGap(GapKind kind, StringRef what, SourceLocation place) {
    const auto same_kind = [&](const Gap& gap) { return gap.kind == kind; };
    if (std::ranges::count_if(gaps, same_kind) >= static_cast<int>(kMaxGaps)) return;
    what = what.take_front(kMaxMessageBytes);
    gaps.push_back({kind, ValidUtf8(what), Locate(place)});
  }

  // Decided from the name alone, so that it tells nothing about what exists.
  bool Refuse(StringRef name, SourceLocation place) {
    if (!in_submission_ || !(name.starts_with("/") || name.contains("../"))) return false;
    AddGap(GapKind::kRefusedInclude,
           "a file outside the submission and the installed headers is not read: " + name.str(),
           place);
    return true;
  }

  // Clang has no way to be stopped, so jump out of it.
  [[noreturn]] void Abandon(StringRef why, SourceLocation place) {
    AddGap(GapKind::kLimit, why, place);
    llvm::CrashRecoveryContext::GetCurrent()->HandleExit(1);
  }

  void Charge(int64_t& spent, int64_t limit, const char* what, SourceLocation place) {
    if (++spent > limit) Abandon(fmt::format("more than {} {}", limit, what), place);
    if (StackIsDeep()) Abandon("code that is nested too deeply", place);
  }

 private:
  class Directives;
  class Collector;
  class Instantiations;

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance&,
                                                        StringRef) override;
  void ExecuteAction() override;
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override;

  const Extension& extension_;
  SourceFile prologue_;
  std::map<std::string, int> indices_;
  llvm::DenseMap<clang::FileID, int> own_files_;

  bool in_submission_ = false;  // Its own text is being read, not an installed header.
  SourceLocation last_place_;
  int64_t tokens_ = 0;
  int64_t instantiations_ = 0;
  std::unique_ptr<clang::CompilerInstance> compiler_;
};

class ParsedUnit::Directives : public clang::PPCallbacks {
 public:
  Directives(ParsedUnit& unit, clang::Preprocessor& preprocessor)
      : unit_(unit), preprocessor_(preprocessor) {}

  void LexedFileChanged(clang::FileID id, LexedFileChangeReason, clang::SrcMgr::CharacteristicKind,
                        clang::FileID, SourceLocation) override {
    const auto entry = preprocessor_.getSourceManager().getFileEntryRefForID(id);
    const std::string path =
        entry ? std::filesystem::path(entry->getName().str()).lexically_normal().string() : "";
    if (const auto found = unit_.indices_.find(path); found != unit_.indices_.end()) {
      unit_.own_files_[id] = found->second;
    }
    if (path.starts_with(kBundleFolder) != unit_.in_submission_) SwapMacros();
  }

  void HasInclude(SourceLocation place, StringRef name, bool, clang::OptionalFileEntryRef found,
                  clang::SrcMgr::CharacteristicKind) override {
    if (!found) unit_.Refuse(name, place);
  }
  void HasEmbed(SourceLocation place, StringRef name, bool,
                clang::OptionalFileEntryRef found) override {
    if (!found) unit_.Refuse(name, place);
  }

  void If(SourceLocation, clang::SourceRange, ConditionValueKind) override { NoteCondition(); }
  void Elif(SourceLocation, clang::SourceRange, ConditionValueKind, SourceLocation) override {
    NoteCondition();
  }
  void Ifdef(SourceLocation, const clang::Token& name, const clang::MacroDefinition&) override {
    NoteTest(name);
  }
  void Ifndef(SourceLocation, const clang::Token& name, const clang::MacroDefinition&) override {
    NoteTest(name);
  }

  void Watch(const clang::Token& token) {
    if (unit_.in_submission_) {
      if (token.getLocation().isFileID()) unit_.last_place_ = token.getLocation();
      if (token.is(clang::tok::identifier)) NoteTest(token);
    }
    unit_.Charge(unit_.tokens_, kMaxTokens, "tokens after macro expansion", unit_.last_place_);
  }

 private:
  void NoteCondition() { unit_.passes_may_differ |= unit_.in_submission_; }
  void NoteTest(const clang::Token& name) {
    if (name.getIdentifierInfo()->getName().starts_with("__CUDA_ARCH") &&
        unit_.Locate(name.getLocation()).file >= 0)
      NoteCondition();
  }

  void SwapMacros() {
    for (const char* name : kCompilerMacros) {
      clang::IdentifierInfo* identifier = preprocessor_.getIdentifierInfo(name);
      clang::MacroInfo* current = preprocessor_.getMacroInfo(identifier);
      clang::MacroInfo* other =
          std::exchange(set_aside_.try_emplace(identifier, current).first->second, current);
      if (other == current) continue;
      if (other != nullptr) {
        preprocessor_.appendDefMacroDirective(identifier, other);
      } else {
        preprocessor_.appendMacroDirective(
            identifier, new (preprocessor_.getPreprocessorAllocator())
                            clang::UndefMacroDirective(current->getDefinitionEndLoc()));
      }
    }
    unit_.in_submission_ = !unit_.in_submission_;
  }

  ParsedUnit& unit_;
  clang::Preprocessor& preprocessor_;
  llvm::DenseMap<clang::IdentifierInfo*, clang::MacroInfo*> set_aside_;
};

class ParsedUnit::Collector : public clang::ASTConsumer {
 public:
  explicit Collector(ParsedUnit& unit) : unit_(unit) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (const clang::Decl* declaration : group) {
      if (IsOwn(declaration)) unit_.declarations.push_back(declaration);
    }
    return true;
  }
  void HandleInterestingDecl(clang::DeclGroupRef) override {}
  bool shouldSkipFunctionBody(clang::Decl* function) override { return !IsOwn(function); }

 private:
  bool IsOwn(const clang::Decl* declaration) const {
    return unit_.Locate(declaration->getLocation()).file >= 0;
  }

  ParsedUnit& unit_;
};

class ParsedUnit::Instantiations : public clang::TemplateInstantiationCallback {
 public:
  explicit Instantiations(ParsedUnit& unit) : unit_(unit) {}

  void initialize(const clang::Sema&) override {}
  void finalize(const clang::Sema&) override {}
  void atTemplateEnd(const clang::Sema&, const clang::Sema::CodeSynthesisContext&) override {}
  void atTemplateBegin(const clang::Sema&, const clang::Sema::CodeSynthesisContext& step) override {
    if (step.Kind != clang::Sema::CodeSynthesisContext::TemplateInstantiation) return;
    unit_.Charge(unit_.instantiations_, kMaxInstantiations, "template instantiations",
                 step.PointOfInstantiation);
  }

 private:
  ParsedUnit& unit_;
};

std::unique_ptr<clang::ASTConsumer> ParsedUnit::CreateASTConsumer(clang::CompilerInstance&,
                                                                  StringRef) {
  return std::make_unique<Collector>(*this);
}

void ParsedUnit::ExecuteAction() {
  clang::Preprocessor& preprocessor = compiler_->getPreprocessor();
  auto directives = std::make_unique<Directives>(*this, preprocessor);
  preprocessor.setPreprocessToken(true);  // Also the tokens of macros' arguments.
  preprocessor.setTokenWatcher(
      [watcher = directives.get()](const clang::Token& token) { watcher->Watch(token); });
  preprocessor.addPPCallbacks(std::move(directives));
  compiler_->getASTContext().setExternalSource(new SinglePreamble(compiler_->getASTReader().get()));
  compiler_->createSema(getTranslationUnitKind(), nullptr);
  compiler_->getSema().TemplateInstCallbacks.push_back(std::make_unique<Instantiations>(*this));
  // Not clang::ParseAST: what it does at both ends of a file reads much of the preamble back in,
  // for the sake of code generation, and takes several times as long as the source itself.
  clang::Sema& sema = compiler_->getSema();
  clang::Parser parser(preprocessor, sema, /*SkipFunctionBodies=*/true);
  preprocessor.EnterMainSourceFile();
  parser.Initialize();
  while (parser.getCurToken().isNot(clang::tok::eof)) {
    clang::Parser::DeclGroupPtrTy group;
    auto imports = clang::Sema::ModuleImportState::NotACXX20Module;
    if (parser.ParseTopLevelDecl(group, imports)) break;
    if (group) sema.getASTConsumer().HandleTopLevelDecl(group.get());
  }
  std::erase_if(sema.PendingInstantiations,
                [&](const auto& pending) { return Locate(pending.first->getLocation()).file < 0; });
  sema.PerformPendingInstantiations();
}

void ParsedUnit::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                  const clang::Diagnostic& diagnostic) {
  if (level < clang::DiagnosticsEngine::Error) return;
  llvm::SmallString<128> message;
  diagnostic.FormatDiagnostic(message);
  switch (diagnostic.getID()) {
    case clang::diag::err_template_recursion_depth_exceeded:
    case clang::diag::err_bracket_depth_exceeded:
    case clang::diag::err_pp_include_too_deep:
      Abandon(message, diagnostic.getLocation());
    // Of `#include` and `#embed` alike. Clang 19 drops the callback for the second.
    case clang::diag::err_pp_file_not_found:
      if (!Refuse(diagnostic.getArgStdStr(0), diagnostic.getLocation()))
        AddGap(GapKind::kMissingHeader, diagnostic.getArgStdStr(0), diagnostic.getLocation());
      return;
    // PTX constraints, which the host does not know. The statement is kept whole.
    case clang::diag::err_asm_invalid_output_constraint:
    case clang::diag::err_asm_invalid_input_constraint:
      return;
    default:
      // An installed header that Clang dislikes matters only where the submission uses that part.
      if (!in_submission_) return;
      const bool in_own_file = Locate(diagnostic.getLocation()).file >= 0;
      AddGap(GapKind::kParseError, message, in_own_file ? diagnostic.getLocation() : last_place_);
  }
}

void ParsedUnit::Run(const Headers& headers, const std::filesystem::path& preamble) {
  const SourceFile& source = extension_.files[file];
  prologue_ = {.path = ".scrutineer-prologue", .text = Prologue(extension_, source, pass)};
  std::vector<const SourceFile*> files = {&prologue_};
  for (const SourceFile& each : extension_.files) files.push_back(&each);
  compiler_ =
      headers.NewCompiler(std::string(kBundleFolder) + prologue_.path, preamble, files, *this);
  std::vector<std::string> folders = FlagValues(source.flags, "-I");
  folders.emplace_back(".");
  for (const std::string& folder : folders) {
    const std::string path = (std::filesystem::path(kBundleFolder) / folder).lexically_normal();
    if (!path.starts_with(kBundleFolder)) continue;
    compiler_->getHeaderSearchOpts().AddPath(path, clang::frontend::Angled, false, true);
  }

  bool parsed = false;
  llvm::CrashRecoveryContext recovery;
  const bool returned = recovery.RunSafely([&] {
    parsed =
        compiler_->createTarget() &&
        ASTFrontendAction::BeginSourceFile(*compiler_, compiler_->getFrontendOpts().Inputs[0]) &&
        !llvm::errorToBool(Execute());
  });
  if (returned && parsed) {
    context = &compiler_->getASTContext();
    return;
  }
  declarations.clear();
  if (std::ranges::find(gaps, GapKind::kLimit, &Gap::kind) == gaps.end()) {
    gaps.push_back({GapKind::kCrash, "Clang stopped before the end of the file", {file, 0}});
  }
  // Its destructors cannot be trusted after a jump.
  llvm::BuryPointer(std::move(compiler_));
}

}  // namespace

std::unique_ptr<Unit> Unit::Parse(const Headers& headers, const std::filesystem::path& preamble,
                                  const Extension& extension, int file, Pass pass) {
  auto unit = std::make_unique<ParsedUnit>(extension);
  unit->file = file;
  unit->pass = pass;
  unit->Run(headers, preamble);
  return unit;
}

}  // namespace scrutineer::native
