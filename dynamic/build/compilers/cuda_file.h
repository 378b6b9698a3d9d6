#pragma once

#include <set>
#include <string>
#include <vector>

#include "dynamic/build/compilers/declarations.h"
#include "dynamic/build/compilers/editor.h"

namespace scrutineer::compilers {

// A CUDA file that can be compiled in two parts: its kernels by nvcc without PyTorch's headers,
// and the rest by the host's compiler. The parts link, because nvcc gives each kernel a host
// function of the same name. A part that has been cut wrongly does not compile.
class CudaFile {
 public:
  // `alone` says that no other file of the library has kernels, so that private ones may be made
  // public. `text` must outlive it. Throws Declined.
  CudaFile(std::string_view text, bool alone);
  CudaFile(const CudaFile&) = delete;
  CudaFile& operator=(const CudaFile&) = delete;

  struct Part {
    // The headers of ours that it needs first.
    std::vector<std::string> preludes;
    std::string text;
  };

  // Kernels are only declared, launches are calls, and device variables are weak.
  Part HostPart() const;
  // `instances` are the demangled template kernels that the host part refers to.
  Part DevicePart(const std::vector<std::string>& instances) const;

  bool has_template_kernels() const;
  bool DefinesKernel(Token name) const { return kernels_.contains(name); }
  // The device variables that the host part refers to.
  std::set<Token> SharedVariables() const;

 private:
  // An editor that has made what was private to the file public to both parts.
  Editor Publish() const;
  std::set<Token> HostUses() const;

  Lexed lexed_;
  Outline outline_;
  std::set<Token> kernels_;
};

// Whether any of the names needs CUDA's 16-bit types, which PyTorch's headers bring along.
bool MentionsHalves(const std::set<Token>& names);

// Whether a declaration is reached through one of the names, or needs none.
bool IsUsed(const Declaration& declaration, const std::set<Token>& uses);

}  // namespace scrutineer::compilers
