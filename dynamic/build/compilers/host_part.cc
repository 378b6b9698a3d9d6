#include <algorithm>
#include <array>

#include "dynamic/build/compilers/cuda_file.h"
#include "dynamic/build/compilers/launches.h"

namespace scrutineer::compilers {
namespace {

// The starts of the headers that only nvcc can read.
constexpr auto kDeviceHeaders = std::to_array<Token>(
    {"cooperative_groups", "cub/", "cuda/", "cuda_awbarrier", "cuda_pipeline", "curand_kernel.h",
     "device_atomic_functions.h", "device_functions.h", "math_functions.h", "mma.h", "sm_"});

bool IsDeviceHeader(const std::string& header) {
  return header.ends_with(".cuh") || StartsWithAny(header, kDeviceHeaders);
}

// What is marked for the device or names its libraries is left out, unless host code uses it.
bool IsAlwaysOnHost(const Declaration& declaration) {
  const bool is_alias =
      declaration.kind == Kind::kShared && !declaration.names.empty() &&
      (Contains(declaration.head(), "using") || declaration.tokens[0] == "typedef");
  return declaration.kind == Kind::kKernel ||
         (!declaration.marked && !is_alias && declaration.kind != Kind::kDeviceVariable);
}

bool IsOnHost(const Declaration& declaration, const std::set<Token>& uses) {
  return IsAlwaysOnHost(declaration) ||
         (declaration.kind != Kind::kDeviceFunction && IsUsed(declaration, uses));
}

void KeepOnlyHead(const Declaration& function, Editor& editor) {
  if (function.body.empty()) return;
  editor.Erase(function.body);
  editor.Replace(function.body.front(), ";");
}

}  // namespace

std::set<Token> CudaFile::HostUses() const {
  std::set<Token> uses;
  for (size_t known = SIZE_MAX; known != uses.size();) {
    known = uses.size();
    for (const Declaration& declaration : outline_.declarations()) {
      if (!IsOnHost(declaration, uses)) continue;
      const bool head_only = declaration.kind == Kind::kKernel || declaration.kind == Kind::kClass;
      outline_.AddUses(head_only ? declaration.head() : declaration.tokens, uses);
      if (declaration.kind != Kind::kClass) continue;
      for (const Declaration& member : outline_.MembersOf(declaration)) {
        outline_.AddUses(member.kind == Kind::kDeviceFunction ? member.head() : member.tokens,
                         uses);
      }
    }
  }
  return uses;
}

std::set<Token> CudaFile::SharedVariables() const {
  const std::set<Token> uses = HostUses();
  std::set<Token> variables;
  for (const Declaration& declaration : outline_.declarations()) {
    if (declaration.kind == Kind::kDeviceVariable && IsOnHost(declaration, uses)) {
      variables.insert(declaration.names.begin(), declaration.names.end());
    }
  }
  return variables;
}

CudaFile::Part CudaFile::HostPart() const {
  const std::set<Token> uses = HostUses();
  Editor editor = Publish();
  for (const Tokens directive : lexed_.directives) {
    if (IsDeviceHeader(IncludedHeader(directive))) editor.Erase(directive);
    if (!directive.empty() && directive[0] == "define") RewriteLaunches(directive, editor);
  }
  for (const Declaration& declaration : outline_.declarations()) {
    const Tokens tokens = declaration.tokens;
    const bool instantiates = tokens.size() > 1 && tokens[0] == "template" && tokens[1] != "<";
    if (!IsOnHost(declaration, uses) || (declaration.kind == Kind::kKernel && instantiates)) {
      editor.Erase(tokens);
    } else if (declaration.kind == Kind::kKernel) {
      KeepOnlyHead(declaration, editor);
    } else if (declaration.kind == Kind::kDeviceVariable) {
      const Token first = tokens[0] == "static" ? "" : tokens[0];
      editor.Replace(tokens[0],
                     R"(__attribute__((weak, visibility("hidden"))) )" + std::string(first));
    } else {
      RewriteLaunches(tokens, editor);
    }
    if (declaration.kind != Kind::kClass || !IsOnHost(declaration, uses)) continue;
    for (const Declaration& member : outline_.MembersOf(declaration)) {
      if (member.kind == Kind::kDeviceFunction) KeepOnlyHead(member, editor);
    }
  }
  Part part{.preludes = {"host.h"}, .text = editor.Result()};
  if (MentionsHalves(uses)) part.preludes.emplace_back("halves.h");
  return part;
}

}  // namespace scrutineer::compilers
