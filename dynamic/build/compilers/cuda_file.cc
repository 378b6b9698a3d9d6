#include "dynamic/build/compilers/cuda_file.h"

#include <algorithm>
#include <array>

#include "dynamic/build/compilers/declined.h"

namespace scrutineer::compilers {
namespace {

// Macros that one part would see otherwise than the whole file does.
constexpr auto kChangedMacros =
    std::to_array<Token>({"AT_", "C10_", "CAFFE2_", "PY", "Py", "TORCH_", "__has_include",
                          "__CUDACC__", "__CUDA_FP16", "__CUDA_BF16", "__CUDA_NO_"});
// Their host functions launch kernels.
constexpr auto kKernelLibraries = std::to_array<Token>({"thrust/", "cutlass/", "cute/"});

void CheckDirective(Tokens directive) {
  if (directive.empty()) return;
  const std::string header = IncludedHeader(directive);
  if (StartsWithAny(header, kKernelLibraries)) throw Declined("it includes " + header);
  if (!directive[0].starts_with("if") && !directive[0].starts_with("elif")) return;
  for (const Token token : directive) {
    if (StartsWithAny(token, kChangedMacros)) {
      throw Declined("it tests the macro " + std::string(token));
    }
  }
}

// nvcc refuses that, and the host's compiler would not.
void CheckNoKernelIsCalled(Tokens body, const std::set<Token>& kernels) {
  for (size_t index = 1; index + 2 < body.size(); ++index) {
    const Token before = body[index - 1];
    if (!kernels.contains(body[index]) || before == "::" || before == "." || before == "->")
      continue;
    const bool has_arguments = body[index + 1] == "<" && body[index + 2] != "<";
    const size_t next = (has_arguments ? Partner(body, index + 1) : index) + 1;
    if (next < body.size() && body[next] == "(") throw Declined("it calls a kernel as a function");
  }
}

bool IsLinked(const Declaration& declaration) {
  return declaration.kind == Kind::kKernel || declaration.kind == Kind::kDeviceVariable;
}

}  // namespace

CudaFile::CudaFile(std::string_view text, bool alone) : lexed_(Lex(text)), outline_(lexed_) {
  for (const Tokens directive : lexed_.directives) CheckDirective(directive);
  if (Contains(lexed_.code, "__managed__")) throw Declined("it has a managed variable");
  // nvcc keeps template kernels and device variables to their file.
  bool has_private = !outline_.unnamed_namespaces().empty() || has_template_kernels();
  for (const Declaration& declaration : outline_.declarations()) {
    if (declaration.kind == Kind::kHostOnly && declaration.marked) {
      throw Declined("a host function has device code inside it");
    }
    if (declaration.kind == Kind::kKernel)
      kernels_.insert(declaration.names.begin(), declaration.names.end());
    if (declaration.kind == Kind::kHostOnly) CheckNoKernelIsCalled(declaration.body, kernels_);
    has_private |= declaration.kind == Kind::kDeviceVariable ||
                   (IsLinked(declaration) && Contains(declaration.head(), "static"));
  }
  if (has_private && !alone) throw Declined("its private names could clash with another file's");
}

Editor CudaFile::Publish() const {
  Editor editor(lexed_.text);
  for (const Token keyword : outline_.unnamed_namespaces()) {
    editor.Replace(keyword, "inline namespace unnamed");
  }
  for (const Declaration& declaration : outline_.declarations()) {
    if (!IsLinked(declaration)) continue;
    for (const Token token : declaration.head()) {
      if (token == "static") editor.Replace(token, "");
    }
  }
  return editor;
}

bool CudaFile::has_template_kernels() const {
  return std::ranges::any_of(outline_.declarations(), [](const Declaration& declaration) {
    return declaration.kind == Kind::kKernel && declaration.tokens[0] == "template";
  });
}

bool MentionsHalves(const std::set<Token>& names) {
  return std::ranges::any_of(names, [](Token name) {
    return name.find("half") != Token::npos || name.find("bfloat16") != Token::npos;
  });
}

bool IsUsed(const Declaration& declaration, const std::set<Token>& uses) {
  return declaration.names.empty() ||
         std::ranges::any_of(declaration.names, [&](Token name) { return uses.contains(name); });
}

}  // namespace scrutineer::compilers
