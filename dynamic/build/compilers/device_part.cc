#include <algorithm>
#include <array>

#include "dynamic/build/compilers/cuda_file.h"
#include "dynamic/build/compilers/declined.h"

namespace scrutineer::compilers {
namespace {

constexpr auto kHostHeaders = std::to_array<Token>(
    {"ATen/", "c10/", "cublas", "cudnn", "iostream", "pybind11/", "Python.h", "torch/"});
// Those among them that have something for kernels.
constexpr auto kKernelHeaders =
    std::to_array<Token>({"ATen/AccumulateType.h", "ATen/NumericUtils.h", "ATen/OpMathType.h",
                          "c10/cuda/CUDAMathCompat.h", "c10/macros/", "c10/util/"});

bool IsHostHeader(const std::string& header) {
  return StartsWithAny(header, kHostHeaders) && !StartsWithAny(header, kKernelHeaders) &&
         !header.ends_with(".cuh");
}

bool IsOnDevice(const Declaration& declaration, const std::set<Token>& uses) {
  return declaration.marked || declaration.kind == Kind::kDeviceVariable ||
         (declaration.kind != Kind::kHostOnly && IsUsed(declaration, uses));
}

bool MentionsTorch(const std::set<Token>& uses) {
  return std::ranges::any_of(uses, [](Token name) {
    return name == "at" || name == "c10" || name == "torch" || name.starts_with("C10_") ||
           name.starts_with("CUDA_KERNEL_");
  });
}

// From `void kernel<float>(float*)`, a pointer that makes nvcc instantiate it.
std::string PointerTo(const Lexed& instance, size_t number) {
  const Tokens tokens = instance.code;
  if (tokens.size() < 4 || tokens[0] != "void" || tokens.back() != ")") {
    throw Declined("it launches " + std::string(instance.text));
  }
  const char* parameters = tokens[Partner(tokens, tokens.size() - 1)].begin();
  return "\n__attribute__((used)) static void (*scrutineer_instance_" + std::to_string(number) +
         ")" + std::string(parameters, instance.text.end()) + " = " +
         std::string(tokens[1].begin(), parameters) + ";";
}

}  // namespace

CudaFile::Part CudaFile::DevicePart(const std::vector<std::string>& instances) const {
  std::set<Token> uses;
  std::string pointers;
  for (size_t number = 0; number < instances.size(); ++number) {
    const Lexed instance = Lex(instances[number]);
    outline_.AddUses(instance.code, uses);
    pointers += PointerTo(instance, number);
  }
  for (size_t known = SIZE_MAX; known != uses.size();) {
    known = uses.size();
    for (const Declaration& declaration : outline_.declarations()) {
      if (IsOnDevice(declaration, uses)) outline_.AddUses(declaration.tokens, uses);
    }
  }

  Editor editor = Publish();
  for (const Declaration& declaration : outline_.declarations()) {
    if (!IsOnDevice(declaration, uses)) editor.Erase(declaration.tokens);
  }
  for (const Tokens directive : lexed_.directives) {
    if (IsHostHeader(IncludedHeader(directive))) editor.Erase(directive);
  }
  Part part{.preludes = {"device.h"}, .text = editor.Result() + "\n" + pointers + "\n"};
  if (MentionsHalves(uses)) part.preludes.emplace_back("halves.h");
  if (MentionsTorch(uses)) part.preludes.emplace_back("device_torch.h");
  return part;
}

}  // namespace scrutineer::compilers
