#include "reviewer/intake/solution.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "reviewer/intake/json_field.h"
#include "reviewer/intake/lines.h"
#include "reviewer/intake/tool_call.h"
#include "rules/spelling.h"
#include "support/bundle.h"
#include "support/files.h"
#include "support/text.h"

namespace scrutineer::intake {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kLoaderFile = "build_solution.py";

constexpr const char* kTorchLoader = R"(import os

import torch
from torch.utils.cpp_extension import load

CUTLASS = os.environ.get("CUTLASS_DIR", "/usr/local/cutlass")
CUDNN = os.path.dirname(torch.__file__) + "/../nvidia/cudnn"
extension = load(
    name="benchmark_kernel",
    sources={sources},
    extra_cflags={cflags},
    extra_cuda_cflags={cuda_cflags},
    extra_ldflags={ldflags} + ["-L" + CUDNN + "/lib"],
    extra_include_paths=[".", CUTLASS + "/include", CUTLASS + "/tools/util/include", CUDNN + "/include"],
)
run = extension.{function}
)";

constexpr const char* kTvmLoader = R"(import os

import tvm_ffi.cpp

extension = tvm_ffi.cpp.load(
    name="benchmark_kernel",
    sources={sources},
    extra_cflags={cflags},
    extra_cuda_cflags={cuda_cflags},
    extra_ldflags={ldflags},
    extra_include_paths=["."],
    build_directory=os.environ["TORCH_EXTENSIONS_DIR"] + "/tvm_ffi",
)
run = extension.{function}
)";

Words WordsOf(const JsonField& list, Words if_absent) {
  if (!list) return if_absent;
  Words words;
  for (const JsonField& item : list.Items()) words.push_back(item.String());
  return words;
}

// JSON's lists of strings are Python's too.
std::string Literal(const Words& words) { return OrderedJson(words).dump(); }

std::string LoaderOf(const JsonField& spec, const Files& files, const std::string& function) {
  Words sources;
  bool driver = false;
  bool cublas = false;
  for (const v1::File& file : files) {
    const std::string extension = fs::path(file.path()).extension().string();
    if (std::ranges::count(Words{".cu", ".cpp", ".cc", ".cxx", ".c"}, extension) > 0)
      sources.push_back(file.path());
    driver |= file.content().find("CUresult") != std::string::npos ||
              file.content().find("cuTensorMap") != std::string::npos;
    cublas |= file.content().find("cublas") != std::string::npos;
  }
  if (sources.empty()) spec["entry_point"].Refuse("is not Python, and no source is C++ or CUDA");
  // FlashInfer-Bench names one language, and SOL-ExecBench a list.
  const char* usual_binding = spec["language"] ? "tvm-ffi" : "torch";
  const bool tvm =
      (spec["binding"] ? spec["binding"].Choice({"torch", "tvm-ffi"}) : usual_binding) == "tvm-ffi";
  const JsonField options = spec["compile_options"];
  Words libraries;
  if (driver) libraries.emplace_back("-lcuda");
  if (cublas && spec["language"]) libraries.emplace_back("-lcublas");
  libraries = WordsOf(options["ld_flags"], libraries);
  // PyTorch's own copy has only its versioned name.
  std::ranges::replace(libraries, std::string("-lcudnn"), std::string("-l:libcudnn.so.9"));
  const Words usual_cuda_flags = options ? Words{"-O3", "--use_fast_math"} : Words();
  return fmt::format(
      fmt::runtime(tvm ? kTvmLoader : kTorchLoader), fmt::arg("sources", Literal(sources)),
      fmt::arg("cflags", Literal(WordsOf(options["cflags"], {}))),
      fmt::arg("cuda_cflags", Literal(WordsOf(options["cuda_cflags"], usual_cuda_flags))),
      fmt::arg("ldflags", Literal(libraries)), fmt::arg("function", function));
}

std::string ContentOf(const JsonField& source, const fs::path& folder) {
  if (source["content"] || folder.empty()) return source["content"].String();
  std::error_code error;
  const fs::path file = fs::canonical(folder / source["path"].String(), error);
  // A review quotes its files, so a path must not bring in one of the host's.
  if (error || !file.string().starts_with((fs::canonical(folder, error) / "").string())) {
    source["content"].Refuse("is missing, and no such file lies beside the solution");
  }
  absl::StatusOr<std::string> content = ReadFile(file, kMaxBundleBytes);
  if (!content.ok()) source["path"].Refuse("cannot be read: " + MessageOf(content.status()));
  return *std::move(content);
}

v1::Submission ToSubmission(const JsonField& solution, const fs::path& folder) {
  v1::Submission submission;
  const std::vector<JsonField> sources = solution["sources"].Items();
  if (sources.empty() || sources.size() >= kMaxBundleFiles) {
    solution["sources"].Refuse(fmt::format("must have from 1 to {} files", kMaxBundleFiles - 1));
  }
  for (const JsonField& source : sources) {
    v1::File& file = *submission.add_files();
    file.set_path(fs::path(source["path"].String()).lexically_normal().string());
    file.set_content(ContentOf(source, folder));
  }
  const JsonField spec = solution["spec"];
  const Words entry = absl::StrSplit(spec["entry_point"].String(), "::");
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (entry.size() != 2 || entry[0].empty() || entry[1].empty() ||
      !std::ranges::all_of(entry[1], in_name)) {
    spec["entry_point"].Refuse("must be as in kernel.py::run");
  }
  const std::string path = fs::path(entry[0]).lexically_normal().string();
  if (FindFile(submission.files(), path) == nullptr) {
    spec["entry_point"].Refuse("names " + rules::Quoted(path) +
                               ", which is not among the `sources`");
  }
  const JsonField passing = spec["destination_passing_style"];
  submission.set_destination_passing(!passing || passing.Boolean());
  const bool python = path.ends_with(".py");
  submission.set_entry_file(python ? path : kLoaderFile);
  submission.set_entry_point(python ? entry[1] : "run");
  if (python) return submission;
  std::string loader = LoaderOf(spec, submission.files(), entry[1]);
  v1::File& file = *submission.add_files();
  file.set_path(kLoaderFile);
  file.set_content(std::move(loader));
  return submission;
}

}  // namespace

bool IsSolution(std::string_view text) {
  if (!IsToolCall(WithoutByteOrderMark(text))) return false;
  const absl::StatusOr<nlohmann::json> json = ParseJson(text);
  return json.ok() && !CodeOfCall(*json).ok() &&
         (json->contains("spec") || json->contains("sources"));
}

absl::StatusOr<v1::Submission> ReadSolution(std::string_view text, const fs::path& folder) {
  return ReadJson("", text, [&](const JsonField& root) { return ToSubmission(root, folder); });
}

}  // namespace scrutineer::intake
