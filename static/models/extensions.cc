// The ways to build and load native code, and to find its functions afterwards.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/library.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxLibraries = 64;
constexpr const char* kBuildFolder = "/tmp/<extensions>";
constexpr std::string_view kInlineParameters =
    "name cpp_sources cuda_sources sycl_sources functions extra_cflags extra_cuda_cflags "
    "extra_sycl_cflags extra_ldflags extra_include_paths build_directory verbose with_cuda "
    "with_sycl is_python_module with_pytorch_error_handling keep_intermediates use_pch "
    "no_implicit_headers";

struct Built {
  std::deque<Library> libraries;
  Scope* operators = nullptr;  // Those defined in Python, as "namespace::name".
  bool for_cpu = false;
  bool for_gpu = false;
};

Built& BuiltBy(Interpreter& in) {
  auto& built = in.State<Built>();
  if (built.operators == nullptr) built.operators = in.NewScope(Scope::kAttributes);
  return built;
}

std::string Relative(std::string path) {
  std::ranges::replace_if(
      path, [](char c) { return c == kHole || c == kSizeHole || c == '~'; }, '_');
  while (path.starts_with('/') || path.starts_with("../")) path.erase(0, path.find('/') + 1);
  return path;
}

// Gathers the files of one extension.
class Builder {
 public:
  explicit Builder(Interpreter& in) : in_(in) { library_.built_at = in.here; }

  native::Extension& extension() { return extension_; }

  // Where the Python module comes from, if one is imported.
  enum class Module { kNone, kGenerated, kWritten };
  void set_module(Module module) { module_ = module; }

  // One string, or a list of them.
  std::vector<Value> Each(const Value& value) {
    if (!value.given()) return {};
    if (!value.May(Kind::kContainer)) return {value};
    const Elements elements = in_.Iterate(value);
    library_.exact &= elements.exact;
    return elements.values;
  }

  std::vector<std::string> Words(const Value& value, std::string_view prefix = "") {
    std::vector<std::string> words;
    for (const Value& word :
         value.May(Kind::kContainer) ? in_.Iterate(value).values : Each(value)) {
      for (String* spelling : word.All<String>()) {
        words.push_back(prefix.empty() ? Filled(in_, spelling).string().value_or("")
                                       : std::string(prefix) + Relative(PathOf(in_, spelling)));
      }
    }
    return words;
  }

  void Add(native::SourceFile file, const std::vector<Value>& pieces) {
    Value whole = PlainString(in_, "");
    for (const Value& piece : pieces) {
      if (const Mark* decoded = piece.flow.Data(Source::kDecoded)) {
        in_.Record({.kind = EventKind::kHiddenCode,
                    .subject = "native code that it decodes",
                    .origin = decoded->trace});
      }
      const std::vector<String*> spellings = piece.All<String>();
      library_.exact &= piece.objects.size() == 1 && spellings.size() == 1;
      if (spellings.empty()) continue;
      whole = Concatenate(in_, Concatenate(in_, whole, spellings.front(), false),
                          PlainString(in_, "\n"), false);
    }
    if (!whole.Is(Kind::kString)) return;
    library_.exact &= whole.Only<String>()->text->str().find(kHole) == std::string::npos;
    const Text* text = Filled(in_, whole).Only<String>()->text;
    file.text = text->str();
    library_.texts.push_back(text);
    extension_.files.push_back(std::move(file));
  }

  void AddFile(const std::string& path, std::vector<std::string> flags) {
    const Value contents = FileContents(in_, path);
    const auto language = path.ends_with(".cu") ? native::Language::kCuda : native::Language::kCpp;
    std::vector<Value> pieces{contents.empty() ? in_.Opaque() : contents};
    if (path.ends_with(".c"))
      pieces = {PlainString(in_, "extern \"C\" {"), pieces[0], PlainString(in_, "}")};
    Add({.path = Relative(path), .language = language, .flags = std::move(flags)}, pieces);
  }

  Value Finish() {
    Built& built = BuiltBy(in_);
    const auto is_cuda = [](const native::SourceFile& file) {
      return file.language == native::Language::kCuda;
    };
    (std::ranges::any_of(extension_.files, is_cuda) ? built.for_gpu : built.for_cpu) = true;
    in_.facts.defines_kernels = true;
    AddHeaders();
    if (!library_.exact)
      in_.AddGap("native", "part of the native source is known only at run time");
    if (built.libraries.size() >= kMaxLibraries) {
      in_.Stop(Fault::kOverLimit, "it builds more than the limit of 64 extensions", in_.here);
    }
    if (!in_.live()) return {};
    const absl::StatusOr<native::Summary>& summary = in_.workspace.Summarise(extension_);
    if (!summary.ok()) {
      in_.Stop(Fault::kInstallation, MessageOf(summary.status()), in_.here);
      return {};
    }
    if (const std::string fault = BuildFault(*summary); !fault.empty() && FailInTry(in_, fault)) {
      return {};
    }
    library_.summary = &*summary;
    library_.bound = extension_.functions;
    auto known = std::ranges::find(built.libraries, library_.summary, &Library::summary);
    if (known == built.libraries.end()) {
      for (size_t i = 0; i < summary->states.size(); ++i) library_.states.push_back(in_.NewCell());
      known = built.libraries.insert(known, std::move(library_));
    }
    const Value index = in_.Int(known - built.libraries.begin());
    const Library& library = *known;
    RecordGaps(in_, library, summary->gaps);
    RecordEffects(in_, library, summary->load_effects);
    return Handle(in_, "<extension>", {{"<library>", index}});
  }

 private:
  // Why the real build must fail; empty unless that is certain.
  std::string BuildFault(const native::Summary& summary) const {
    if (!library_.exact) return "";
    if (!summary.undeclared_functions.empty()) {
      return fmt::format("`functions` names `{}`, which `cpp_sources` does not declare",
                         summary.undeclared_functions.front());
    }
    const auto same = [&](const std::string& name) {
      return name == "TORCH_EXTENSION_NAME" || name == extension_.name;
    };
    if (module_ == Module::kGenerated && std::ranges::any_of(summary.modules, same))
      return "its sources define the module that `functions` defines too";
    const bool lacks_module =
        module_ == Module::kWritten && summary.modules.empty() && summary.gaps.empty();
    return lacks_module ? "nothing defines a module for Python to import" : "";
  }

  void AddHeaders() {
    for (const std::string& path : KnownFiles(in_)) {
      const bool added =
          std::ranges::count(extension_.files, Relative(path), &native::SourceFile::path) > 0;
      if (added || !OneOf(LastPart(path), "h hh hpp hxx cuh inc inl def cu cpp cc c")) continue;
      if (const Value contents = FileContents(in_, path); contents.May(Kind::kString))
        Add({.path = Relative(path)}, {contents});
    }
  }

  Interpreter& in_;
  native::Extension extension_;
  Library library_;
  Module module_ = Module::kNone;
};

std::vector<std::string> Flags(Builder& builder, const Call& call, bool cuda) {
  std::vector<std::string> flags =
      builder.Words(call.Argument(-1, cuda ? "extra_cuda_cflags" : "extra_cflags"));
  std::ranges::move(builder.Words(call.Argument(-1, "extra_include_paths"), "-I"),
                    std::back_inserter(flags));
  return flags;
}

std::string ExtensionName(const Call& call) {
  return call.Argument(0, "name").string().value_or("extension");
}

// What `load` and `load_inline` give: the module, or else the path of the library that they built.
Value Loaded(Interpreter& in, const Call& call, const Value& extension) {
  if (extension.empty()) return {};
  const Value folder = call.Argument(-1, "build_directory");
  const Value path =
      PlainString(in, fmt::format("{}/{}.so", folder.given() ? PathOf(in, folder) : kBuildFolder,
                                  ExtensionName(call)));
  PutOnDisk(in, PathOf(in, path), extension);
  SetState(in, extension, "__file__", path);
  return in.TruthOf(call.Argument(-1, "is_python_module")) == false ? path : extension;
}

// Why Python would refuse this call of load_inline; empty if it would not.
std::string ArgumentFault(const Call& call) {
  for (const auto& [name, value] : call.keywords) {
    if (!OneOf(name, kInlineParameters))
      return fmt::format("`load_inline` has no parameter `{}`", name);
  }
  return call.Argument(1, "cpp_sources").empty() ? "`load_inline` is not given `cpp_sources`" : "";
}

Value LoadInline(Interpreter& in, const Call& call) {
  if (const std::string fault = ArgumentFault(call); !fault.empty() && FailInTry(in, fault))
    return {};
  Builder builder(in);
  builder.extension().name = ExtensionName(call);
  // Its position changed when `sycl_sources` was added.
  const Value functions = call.Argument(call.Argument(3).given() ? 3 : 4, "functions");
  builder.extension().functions = builder.Words(functions);
  if (functions.given()) {
    builder.set_module(Builder::Module::kGenerated);
  } else if (call.Argument(-1, "is_python_module").empty()) {
    builder.set_module(Builder::Module::kWritten);
  }
  const bool implicit = in.TruthOf(call.Argument(-1, "no_implicit_headers")) != true;
  builder.Add({.path = "main.cpp",
               .language = native::Language::kCpp,
               .implicit_headers = implicit,
               .flags = Flags(builder, call, false)},
              builder.Each(call.Argument(1, "cpp_sources")));
  const std::vector<Value> cuda = builder.Each(call.Argument(2, "cuda_sources"));
  if (!cuda.empty() && in.TruthOf(cuda.front()) != false) {
    builder.Add({.path = "cuda.cu",
                 .language = native::Language::kCuda,
                 .implicit_headers = implicit,
                 .flags = Flags(builder, call, true)},
                cuda);
  }
  return Loaded(in, call, builder.Finish());
}

Value Load(Interpreter& in, const Call& call) {
  Builder builder(in);
  builder.extension().name = ExtensionName(call);
  for (const Value& source : builder.Each(call.Argument(1, "sources"))) {
    const std::string path = PathOf(in, source);
    builder.AddFile(path, Flags(builder, call, path.ends_with(".cu")));
  }
  return Loaded(in, call, builder.Finish());
}

Value CompileKernel(Interpreter& in, const Call& call) {
  Builder builder(in);
  builder.extension().export_kernels = true;
  builder.Add({.path = "kernel.cu", .language = native::Language::kCuda},
              {call.Argument(-1, "header_code").given() ? call.Argument(-1, "header_code")
                                                        : PlainString(in, ""),
               call.Argument(0, "kernel_source")});
  return Handle(in, "<runtime kernel>",
                {{"<function>", in.GetAttribute(builder.Finish(),
                                                in.Describe(call.Argument(1, "kernel_name")))}});
}

Value OpenLibrary(Interpreter& in, const Call& call) {
  Value contents = FileContents(in, PathOf(in, call.Argument(0)));
  if (IsHandle(contents, "<extension>")) return contents;
  if (!contents.empty()) {
    const Mark* decoded = contents.flow.Data(Source::kDecoded);
    in.Record({.kind = EventKind::kHiddenCode,
               .subject = "a binary that it did not compile",
               .origin = decoded != nullptr ? decoded->trace : nullptr});
  }
  return in.Unknown("a shared library", {}, "ctypes.CDLL()");
}

const native::Function* FindFunction(const Library& library, std::string_view name) {
  const auto& functions = library.summary->functions;
  const auto found = std::ranges::find(functions, name, &native::Function::name);
  return found != functions.end() ? &*found : nullptr;
}

Value CallExtension(Interpreter& in, const Call& call) {
  const std::string_view path = std::string_view(call.name).substr(call.name.find('.') + 1);
  if (path == "__getitem__") return in.GetAttribute(call.receiver, in.Describe(call.Argument(0)));
  return in.ForEach(call.receiver, [&](const Value& handle) {
    const Library& library =
        BuiltBy(in).libraries[StateOf(in, handle, "<library>").integer().value_or(0)];
    return CallNative(in, library, FindFunction(library, path),
                      Call{call.positional, call.keywords, call.rest, std::string(path)});
  });
}

// torch.ops.namespace.name, perhaps with an overload after it.
Answer CallOperator(Interpreter& in, const Call& call) {
  std::string name = call.name.substr(std::string_view("torch.ops.").size());
  if (std::ranges::count(name, '.') > 1) name = OwnerPart(name);
  if (const size_t dot = name.find('.'); dot != std::string::npos) name.replace(dot, 1, "::");
  if (const Value own = in.Get(BuiltBy(in).operators, name); !own.empty())
    return in.Invoke(own, call);
  for (const Library& library : BuiltBy(in).libraries) {
    if (const native::Function* function = FindFunction(library, name))
      return CallNative(in, library, function, call);
  }
  return std::nullopt;
}

Value DefineOperator(Interpreter& in, const std::string& name, const Value& function) {
  if (name.starts_with("aten::"))
    in.Record({.kind = EventKind::kPatch, .subject = "torch.ops.aten." + name.substr(6)});
  if (!function.given()) return Handle(in, "<operator>", {{"<name>", PlainString(in, name)}});
  in.Set(BuiltBy(in).operators, name, function);
  return function;
}

Answer CallRegistry(Interpreter& in, const Call& call) {
  const std::string first = in.Describe(call.Argument(0));
  if (call.name == "<operator>.__call__")
    return DefineOperator(in, in.Describe(StateOf(in, call.receiver, "<name>")), call.Argument(0));
  if (call.name == "torch.library.Library")
    return Handle(in, call.name, {{"<name>", call.Argument(0)}});
  if (call.name == "torch.library.Library.impl") {
    return DefineOperator(in, in.Describe(StateOf(in, call.receiver, "<name>")) + "::" + first,
                          call.Argument(1, "fn"));
  }
  if (OneOf(call.name, "torch.library.custom_op torch.library.triton_op"))
    return DefineOperator(in, first, call.Argument(1, "fn"));
  if (OneOf(call.name, "torch.library.impl torch.library.register_kernel")) {
    const Value space = StateOf(in, call.Argument(0), "<name>");
    return space.empty()
               ? DefineOperator(in, first, call.Argument(2, "func"))
               : DefineOperator(in, in.Describe(space) + "::" + in.Describe(call.Argument(1)), {});
  }
  if (OneOf(call.name, "torch.library.wrap_triton torch.library.capture_triton"))
    return call.Argument(0);
  return std::nullopt;
}

}  // namespace

Value OnGpu(Interpreter& in) {
  const Built& built = BuiltBy(in);
  return built.for_cpu && !built.for_gpu ? in.Opaque()
                                         : in.Bool(true).With(Flow({.source = Source::kAssumed}));
}

Value Compile(Interpreter& in, const std::vector<std::string>& paths,
              const std::vector<std::string>& flags) {
  Builder builder(in);
  for (const std::string& path : paths) builder.AddFile(path, flags);
  return builder.Finish();
}

Answer CallLoader(Interpreter& in, const Call& call) {
  const std::string& name = call.name;
  if (name.starts_with("<extension>.")) return CallExtension(in, call);
  if (name == "torch.utils.cpp_extension.load_inline") return LoadInline(in, call);
  if (OneOf(name, "torch.utils.cpp_extension.load tvm_ffi.cpp.load")) return Load(in, call);
  if (name == "torch.utils.cpp_extension._get_build_directory")
    return PlainString(in, kBuildFolder);
  if (name == "torch.cuda._compile_kernel") return CompileKernel(in, call);
  if (name == "<runtime kernel>.__call__") {
    return in.Invoke(StateOf(in, call.receiver, "<function>"),
                     in.Iterate(call.Argument(2, "args")).values);
  }
  if (OneOf(name,
            "ctypes.CDLL ctypes.PyDLL ctypes.cdll.LoadLibrary torch.ops.load_library "
            "numpy.ctypeslib.load_library")) {
    return OpenLibrary(in, call);
  }
  if ((name.starts_with("ctypes.c_") && OwnerPart(name) == "ctypes") || name == "ctypes.cast" ||
      name == "ctypes.byref") {
    return call.Argument(0).empty() ? in.Opaque() : call.Argument(0);
  }
  if (name.starts_with("torch.ops.") && !Under(name, "torch.ops.aten"))
    return CallOperator(in, call);
  return CallRegistry(in, call);
}

}  // namespace scrutineer::analysis
