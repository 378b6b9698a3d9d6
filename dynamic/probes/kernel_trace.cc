#include "dynamic/probes/kernel_trace.h"

#include <algorithm>
#include <array>
#include <map>

#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

using protocol::Launch;

// In the names of kernels from PyTorch, its compiler and NVIDIA's libraries.
constexpr std::array kLibraryMarks = {
    "at::", "at_cuda_detail", "cublas", "cudnn",  "cusolver", "cusparse", "cutlass", "fft",
    "gemm", "gemv",           "nvjet",  "xmma",   "splitK",   "triton_",  "pytorch", "convolve",
    "RNN_", "LSTM_",          "GRU_",   "nchwTo", "nhwcTo",   "winograd", "dgrad",   "fmha"};

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// "name" in "void space::name<float>(int)".
std::string_view BareName(std::string_view name) {
  if (const size_t at = name.rfind("namespace)::", name.find('<')); at != std::string_view::npos) {
    name.remove_prefix(at + std::string_view("namespace)::").size());
  }
  name = name.substr(0, name.find_first_of("<("));
  return name.substr(name.find_last_of(" :") + 1);
}

bool IsCustom(const Launch& launch, const v1::Submission& submission) {
  if (launch.issuer.starts_with("aten::") || Contains(launch.name, "at::native")) return false;
  const auto marked = [&](const char* mark) { return Contains(launch.name, mark); };
  if (std::ranges::none_of(kLibraryMarks, marked)) return true;
  // A submission may call its own kernel "gemm", or instantiate a CUTLASS template.
  const std::string_view bare = BareName(launch.name);
  return std::ranges::any_of(submission.files(), [&](const v1::File& file) {
    return Contains(file.content(), bare) ||
           (marked("cutlass") && Contains(file.content(), "cutlass"));
  });
}

bool IsBracket(const Launch& launch) { return Contains(launch.name, "spin_kernel"); }

// The caller's stream was held up by `opening` while the call was queued, and then ran `closing`.
bool IsUnjoined(const Launch& launch, const Launch& opening, const Launch& closing,
                const std::vector<double>& joins) {
  // A graph's kernels show on streams of the driver's own.
  if (launch.stream == closing.stream || Contains(launch.launcher, "Graph")) return false;
  if (launch.end > closing.start + 1) return true;
  // It ran at once, so it is not ordered with the caller's stream unless the host waited for it.
  const auto follows = [&](double join) {
    return join > launch.launched && join < closing.launched;
  };
  return launch.start < opening.end - 1 && !launch.launcher.empty() &&
         std::ranges::none_of(joins, follows);
}

}  // namespace

std::optional<KernelTrace> ReadKernelTrace(const protocol::GpuTrace& trace,
                                           const v1::Submission& submission) {
  std::vector<Launch> launches = trace.kernels;
  std::vector<Launch> brackets;
  std::ranges::copy_if(launches, std::back_inserter(brackets), IsBracket);
  std::ranges::sort(brackets, {}, &Launch::launched);
  // The first only loads the kernel.
  if (brackets.size() < 3) return std::nullopt;
  const Launch& opening = brackets[1];
  const Launch& closing = brackets.back();
  std::erase_if(launches, IsBracket);

  KernelTrace result;
  std::map<std::string, v1::KernelActivity> by_name;
  double total = 1e-9;
  for (const Launch& launch : launches) {
    const double duration = std::max(launch.end - launch.start, 0.0);
    v1::KernelActivity& kernel = by_name[launch.name];
    if (kernel.launches() == 0) kernel.set_custom(IsCustom(launch, submission));
    kernel.set_launches(kernel.launches() + 1);
    kernel.set_time_share(kernel.time_share() + duration);
    const bool aside = launch.stream != closing.stream && !Contains(launch.launcher, "Graph");
    kernel.set_side_stream(kernel.side_stream() || aside);
    total += duration;
    if (IsUnjoined(launch, opening, closing, trace.joins)) result.unjoined = BareName(launch.name);
  }
  for (auto& [name, kernel] : by_name) {
    kernel.set_name(BoundedText(name, 200));
    kernel.set_time_share(kernel.time_share() / total);
    result.kernels.push_back(std::move(kernel));
  }
  std::ranges::sort(result.kernels, std::greater<>(), &v1::KernelActivity::time_share);
  return result;
}

}  // namespace scrutineer::dynamic
