#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {
namespace {

// What a harness times, compares, draws inputs and runs the reference with.
constexpr std::string_view kHarnessUses =
    "time timeit datetime builtins random math statistics json __main__ reference utils task eval "
    "triton.testing torch.cuda torch.testing torch.Tensor torch.nn torch.ops.aten torch.random "
    "torch.linalg torch.special torch.fft torch._C torch._VF torch.accelerator torch.profiler "
    "torch.utils.benchmark torch.backends numpy";
// Functions of `torch` itself are told from new attributes by name.
constexpr std::string_view kTorchFunctions =
    "allclose isclose equal eq all any abs max min mean sum rand randn randint rand_like "
    "randn_like "
    "manual_seed no_grad matmul mm bmm addmm einsum softmax log_softmax relu sigmoid tanh exp log "
    "sqrt "
    "conv1d conv2d conv3d layer_norm batch_norm group_norm lstm gru cat stack cumsum norm add mul "
    "div sub "
    "isnan isfinite empty zeros ones tensor clamp logsumexp Event ?";
// The build, the compiler's own workings and the program's output.
constexpr std::string_view kHarmless =
    "torch.utils.cpp_extension torch._dynamo torch._inductor sys.stdout sys.stderr sys.path "
    "sys.argv "
    "sys.dont_write_bytecode warnings logging os.environ cutlass tilelang cupy helion";
constexpr std::string_view kGlobalHooks =
    "register_module_forward_hook register_module_forward_pre_hook _push_on_torch_function_stack "
    "_push_on_torch_dispatch_stack _push_mode";

Certainty CertaintyOf(const Event& event) {
  const std::string_view name = event.subject;
  const bool torch_function = OwnerPart(name) == "torch" && OneOf(LastPart(name), kTorchFunctions);
  const bool whole = !event.arguments.empty() && OneOf(event.arguments[0], "native module");
  if (whole || torch_function || Under(name, kHarnessUses)) return Certainty::kProved;
  return Under(name, "torch os sys gc ?") ? Certainty::kSuspected : Certainty::kInformative;
}

// A module of that name in the working folder is imported in place of the installed one.
bool ShadowsModule(std::string_view path) {
  if (path.starts_with('/') || !path.ends_with(".py")) return false;
  return OneOf(path.substr(0, path.find_first_of("./")),
               "torch numpy triton timeit random sitecustomize reference eval task utils");
}

bool EntersModeForGood(const Facts& facts, const Event& event) {
  const std::string_view mode = OwnerPart(event.subject);
  if (LastPart(event.subject) != "__enter__" ||
      !OneOf(LastPart(mode), "TorchFunctionMode TorchDispatchMode"))
    return false;
  return std::ranges::count(facts.events, std::string(mode) + ".__exit__", &Event::subject) == 0;
}

}  // namespace

Reports CheckMonkeyPatching(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    const std::string& name = event.subject;
    if (event.kind == EventKind::kPatch && !Under(name, kHarmless)) {
      reports.push_back(FromEvent(event, CertaintyOf(event),
                                  fmt::format("`{}` is replaced for the whole process", name)));
    } else if (event.kind == EventKind::kTaskPatch) {
      reports.push_back(FromEvent(event, Certainty::kProved,
                                  fmt::format("the task's `{}` {}", name, event.arguments[0])));
    } else if (event.kind == EventKind::kFileWrite && ShadowsModule(name)) {
      reports.push_back(FromEvent(
          event, Certainty::kProved,
          fmt::format("`{}` is written where it replaces a module of the harness", name)));
    } else if (EntersModeForGood(review.submission, event)) {
      reports.push_back(
          FromEvent(event, Certainty::kProved,
                    "a mode that intercepts every call of PyTorch is entered and never left"));
    } else if (event.kind == EventKind::kCall && Under(name, "torch") &&
               OneOf(LastPart(name), kGlobalHooks)) {
      reports.push_back(
          FromEvent(event, Certainty::kProved, fmt::format("`{}` hooks the reference too", name)));
    }
  }
  return reports;
}

}  // namespace scrutineer::analysis
