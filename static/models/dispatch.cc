#include <fmt/format.h>

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

// What these return depends on their arguments alone, and they write to no tensor.
constexpr std::string_view kPureModules =
    "abc argparse atexit builtins contextlib ctypes dataclasses datetime enum fcntl gc glob "
    "hashlib "
    "importlib inspect io json locale logging math os pathlib platform pprint random re resource "
    "shlex "
    "shutil signal site statistics string struct sys sysconfig time timeit traceback typing "
    "typing_extensions uuid warnings packaging psutil triton subprocess threading <exception> "
    "<quiet> "
    "torch.cuda torch.backends torch._dynamo torch._inductor torch._C torch.version torch.profiler "
    "torch.compiler torch.jit torch.utils.cpp_extension torch.library torch.autograd "
    "torch.Generator";
constexpr std::string_view kOtherModules =
    "__future__ _thread runpy base64 binascii bisect bz2 codecs collections concurrent copy "
    "functools gzip heapq "
    "itertools lzma marshal multiprocessing numbers numpy operator pickle queue socket tempfile "
    "textwrap torch types unittest urllib weakref zlib";
// Languages and libraries for writing kernels whose bodies are not read.
constexpr std::string_view kKernelLanguages =
    "tilelang cutlass cute helion numba pycuda warp taichi tvm nvrtc cuda jax.experimental.pallas "
    "triton.experimental cupy";
constexpr size_t kMaxNameBytes = 200;
constexpr size_t kRecordedArguments = 4;

void RecordCall(Interpreter& in, const External& callee, const Call& call) {
  if (callee.name.starts_with('<') || callee.name.starts_with('?')) return;
  Event event{.kind = EventKind::kCall, .subject = callee.name, .origin = callee.trace};
  for (size_t i = 0; i < std::min(call.positional.size(), kRecordedArguments); ++i) {
    if (callee.name.starts_with("builtins.")) break;
    event.arguments.push_back(in.Describe(call.positional[i]));
  }
  in.Record(std::move(event));
}

Flow FollowCallbacks(Interpreter& in, const Call& call) {
  Flow flow;
  for (const Value& argument : call.Everything()) {
    if (argument.May(Kind::kFunction) || argument.May(Kind::kMethod))
      flow += FollowCallback(in, argument);
  }
  return flow;
}

}  // namespace

bool IsInstalled(std::string_view module) {
  const std::string_view top = module.substr(0, module.find('.'));
  return OneOf(top, kPureModules) || OneOf(top, kOtherModules);
}

Value Handle(Interpreter& in, std::string type,
             std::initializer_list<std::pair<std::string_view, Value>> state) {
  Instance* handle = in.NewInstance(std::move(type), in.here);
  for (const auto& [name, value] : state) {
    if (!value.empty()) in.Set(handle->attributes, name, value);
  }
  return handle;
}

Value StateOf(Interpreter& in, const Value& handle, std::string_view name) {
  Value state;
  for (const Instance* instance : handle.All<Instance>())
    state = in.Join(state, in.Get(instance->attributes, name));
  return state;
}

void SetState(Interpreter& in, const Value& handle, std::string_view name, const Value& value) {
  for (const Instance* instance : handle.All<Instance>()) in.Set(instance->attributes, name, value);
}

bool IsHandle(const Value& value, std::string_view type) {
  return std::ranges::any_of(value.All<Instance>(),
                             [&](const Instance* one) { return one->type == type; });
}

Value NewObject(Interpreter& in, Class& of) {
  const auto layer = std::ranges::find_if(
      of.library_bases, [](const std::string& base) { return !base.ends_with(".Module"); });
  Instance* instance = in.NewInstance(layer != of.library_bases.end() ? *layer
                                      : of.library_bases.empty()      ? ""
                                                                      : of.library_bases[0],
                                      in.here);
  instance->of = &of;
  for (Class* base : of.lineage) base->instantiated = true;
  return instance;
}

Value HandleAttribute(Interpreter& in, const Value& handle, const std::string& name) {
  const Instance& instance = *handle.Only<Instance>();
  if (instance.type == "torch.cuda.Stream" && OneOf(name, "cuda_stream ptr")) return handle;
  if (instance.type == "torch.cuda.Stream" && name == "device") return in.Opaque();
  if (instance.type == "<native function>" && OneOf(name, "default")) return handle;
  // The program's own subclass is more likely to be testing for an attribute of its own.
  if (instance.of != nullptr && name.starts_with('_') && !name.starts_with("__")) return {};
  if (instance.type == "<quiet>" && name.starts_with('_') && !name.starts_with("__")) return {};
  return in.Named(instance.type + "." + name, handle);
}

Value Pure(Interpreter& in, const Call& call) { return in.Opaque(in.FlowOf(call.Everything())); }

Flow FollowCallback(Interpreter& in, const Value& callback) {
  struct Followed : std::set<const Node*> {};
  const Function* function = callback.Only<Function>();
  if (function != nullptr && !in.State<Followed>().insert(function->node).second) return {};
  return in
      .Suppose(
          [&] { return in.Invoke(callback, Call{.rest = in.Unknown("a callback's argument")}); })
      .flow;
}

Value CallUnknown(Interpreter& in, const Call& call, const Flow& flow) {
  const std::vector<Value> arguments = call.Everything();
  const std::string name = call.name.empty() || call.name.size() > kMaxNameBytes ? "?" : call.name;
  Flow everything = in.WithoutStale(flow + in.FlowOf(arguments) + FollowCallbacks(in, call))
                        .Without(Source::kUnwritten);
  std::string root = name.substr(0, name.find('('));
  Value result;
  if (Under(root, kKernelLanguages)) {
    root.resize(std::min(root.size(), root.find('.')));
    in.facts.defines_kernels |= root != "cuda";  // Its bindings have other uses.
    if (const Mark* decoded = everything.Data(Source::kDecoded))
      in.Record({.kind = EventKind::kHiddenCode,
                 .subject = "a kernel that it decodes",
                 .origin = decoded->trace});
    const std::string what = fmt::format("the body of the `{}` kernel was not read", root);
    if (!in.TensorsIn(arguments).empty()) in.AddGap("kernel-body", what);
    everything +=
        in.Marked(Source::kKernel, what, in.NameIndex(root)) + in.Marked(Source::kUnknown, what);
    result = in.Named(name + "()").With(everything);
    result.Only<External>()->result = true;
  } else {
    result = in.Unknown(
        name[0] == '?' || name[0] == '<' ? "a call" : fmt::format("the call of `{}`", name),
        everything, name + "()");
  }
  for (Tensor* tensor : in.TensorsIn(arguments))
    StoreInto(in, tensor, result.flow, Store::kPerhaps);
  if (const Value& owner = call.receiver; owner.Is(Kind::kInstance)) {
    SetState(in, owner, "<unknown>", in.Opaque(result.flow));
  }
  return result;
}

Value CallHandle(Interpreter& in, const Value& handle, const Call& call) {
  const Instance& instance = *handle.Only<Instance>();
  External method;
  method.name = (LayerType(instance).empty() ? instance.type : "<layer>") + ".__call__";
  method.receiver = handle;
  return CallExternal(in, method, handle.flow, call);
}

Value CallExternal(Interpreter& in, const External& callee, const Flow& flow, Call call) {
  call.name = callee.name;
  call.receiver = callee.receiver;
  RecordCall(in, callee, call);
  if (callee.result) return CallUnknown(in, call, flow);
  const Place place = in.here;
  for (const auto family :
       {CallCollection, CallString, CallBuiltin, CallReflection, CallModuleMethod, CallLayer,
        CallTriton, CallLoader, CallContextManager, CallEnvironment, CallStream, CallWrapper,
        CallFile, CallProcess, CallTensor}) {
    Answer answer = family(in, call);
    in.here = place;
    if (answer) return *std::move(answer);
  }
  if (call.name.ends_with(".__enter__")) return call.receiver;
  if (call.name.ends_with(".__exit__") || call.name.ends_with(".__init__")) return in.None();
  if (!Under(call.name, kPureModules)) return CallUnknown(in, call, flow);
  FollowCallbacks(in, call);
  return Pure(in, call);
}

}  // namespace scrutineer::analysis
