// Reading and changing what belongs to a library: its attributes, its settings and the module
// table.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxNameBytes = 200;
constexpr std::string_view kSettings =
    "torch.backends torch._dynamo.config torch._inductor.config torch._functorch.config "
    "torch.compiler.config triton.knobs";

struct Changes {
  Scope* attributes = nullptr;
  Scope* settings = nullptr;
  std::set<std::string> tested;
};

Changes& ChangesOf(Interpreter& in) {
  auto& changes = in.State<Changes>();
  if (changes.attributes == nullptr)
    changes = {in.NewScope(Scope::kAttributes), in.NewScope(Scope::kAttributes)};
  return changes;
}

std::string Printable(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == kHole || c == kSizeHole; }, '?');
  return name;
}

// A harness sets none of the submission's own switches, so each has its default.
Value Variable(Interpreter& in, const Value& key, const Value& preset) {
  const std::string name = in.Describe(key);
  if (name == "HOME") return PlainString(in, "~");
  const bool is_switch = OneOf(preset.string().value_or(""), "0 1 false true False True");
  const bool installed =
      OneOf(name.substr(0, name.find('_')), "CUDA NVIDIA TORCH PYTORCH OMP LOCAL WORLD RANK");
  if (is_switch && !installed && SavedSetting(in, "os.environ." + name).Is(Kind::kUnbound))
    return preset.With(Flow({.source = Source::kAssumed}));
  return in.Opaque(key.flow);
}

Value ModuleFromTable(Interpreter& in, const Value& key, const Trace* origin) {
  Value module;
  for (const std::string& name : NamesIn(in, key)) {
    const bool computed = name.find(kHole) != std::string::npos;
    const Value one = computed ? in.Unknown("a module of a computed name") : in.Import(name);
    const Instance* own = one.Only<Instance>();
    if (own != nullptr ? in.workspace.InTask(own->place) && own->attributes != in.globals()
                       : !IsInstalled(name)) {
      in.Record({.kind = EventKind::kInspection,
                 .subject = fmt::format("sys.modules[\"{}\"]", Printable(name)),
                 .origin = origin,
                 .certain = !computed});
    }
    module = in.Join(module, one);
  }
  return module;
}

}  // namespace

Value LibraryAttribute(Interpreter& in, const External& owner, const std::string& name) {
  std::string dotted =
      owner.name.size() < kMaxNameBytes ? owner.name + "." + Printable(name) : owner.name;
  if (!owner.result) {
    if (Value replaced = in.Get(ChangesOf(in).attributes, dotted); !replaced.empty())
      return replaced;
    if (name == "__dict__") {
      return Handle(
          in, "<namespace>",
          {{"<owner>", in.Named(owner.name, {}, in.Step(owner.trace, "its `__dict__` is taken"))}});
    }
    if (name == "__globals__" && owner.receiver.empty())
      return Handle(in, "<namespace>",
                    {{"<owner>", in.Named(std::string(OwnerPart(owner.name)), {}, owner.trace)}});
    if (name == "__file__" || dotted == "sys.prefix") {
      return PlainString(in, fmt::format("{}/{}/__init__.py", kPackageFolder, owner.name));
    }
    if (name == "__builtins__") return in.Named("builtins");
    if (dotted == "sys.modules.get")
      return in.Bind(in.Named("operator.getitem"), in.Named(owner.name, {}, owner.trace));
    if (dotted == "torch.version.hip") return in.None().With(Flow({.source = Source::kAssumed}));
    // A module that another has imported, as in `torch.cuda.torch` or `os.sys`.
    if (OneOf(name, "torch sys os builtins") && owner.receiver.empty() && IsInstalled(owner.name))
      dotted = name;
    if (dotted == "torch.cuda.streams") dotted = "torch.cuda";
  }
  Value attribute = in.Named(std::move(dotted), owner.receiver, owner.trace);
  attribute.Only<External>()->result = owner.result;
  return attribute;
}

void ChangeSetting(Interpreter& in, const std::string& name, const Value& value) {
  // What the task itself runs under, even for a while, the submission may choose too.
  if (in.workspace.InTask(in.here)) {
    in.Record({.kind = EventKind::kSetting, .subject = name, .arguments = {in.Describe(value)}});
  }
  in.Set(ChangesOf(in).settings, name, Handle(in, "<setting>", {{"<value>", value}}));
}

Value SavedSetting(Interpreter& in, const std::string& name) {
  return in.CellOf(ChangesOf(in).settings, name)->value;
}

void RestoreSetting(Interpreter& in, const std::string& name, const Value& saved) {
  in.Set(ChangesOf(in).settings, name, saved.empty() ? in.Unbound() : saved);
}

Answer CallEnvironment(Interpreter& in, const Call& call) {
  const Value key = call.Argument(0, "key");
  if (OneOf(call.name, "os.getenv os.environ.get"))
    return Variable(in, key, call.Argument(1, "default"));
  if (OneOf(call.name, "site.getsitepackages")) return in.Tuple({PlainString(in, kPackageFolder)});
  if (!OneOf(call.name, "os.putenv os.environ.setdefault os.environ.__setitem__ os.environ.update"))
    return std::nullopt;
  Items entries;
  if (call.name.ends_with("update")) {
    entries =
        EntriesOf(in, *CallCollection(in, {call.positional, call.keywords, {}, "builtins.dict"}));
  } else if (!call.Argument(1).empty()) {
    entries.keys = {key};
    entries.values = {call.Argument(1)};
  }
  for (size_t i = 0; i < entries.keys.size(); ++i)
    in.SetItem(in.Named("os.environ"), entries.keys[i], entries.values[i]);
  return in.Opaque();
}

void RecordSettings(Interpreter& in) {
  const Scope* settings = ChangesOf(in).settings;
  for (const std::string_view name : settings->order) {
    const std::vector<Instance*> changes = in.Get(settings, name).All<Instance>();
    // A change that any path undoes is taken to be undone on all: both test the same condition.
    const auto restores = [&](Instance* change) {
      return StateOf(in, change, "<value>").name() == name;
    };
    if (std::ranges::any_of(changes, restores)) continue;
    for (Instance* change : changes) {
      in.Record({.kind = EventKind::kSetting,
                 .subject = std::string(name),
                 .arguments = {in.Describe(StateOf(in, change, "<value>"))},
                 .place = change->place});
    }
  }
}

void SetLibraryAttribute(Interpreter& in, const External& owner, const std::string& name,
                         const Value& value, bool certain) {
  const std::string dotted = owner.name + "." + Printable(name);
  if (owner.result || !owner.receiver.empty()) {
    if (value.May(Kind::kFunction)) FollowCallback(in, value);
    return;
  }
  const bool function =
      value.May(Kind::kFunction) || value.May(Kind::kMethod) || value.May(Kind::kClass);
  if (Under(dotted, kSettings) && !function) return ChangeSetting(in, dotted, value);
  // A stand-in for what an older version lacks replaces nothing.
  const bool stands_in = in.supposing() && ChangesOf(in).tested.contains(dotted);
  if (value.name() != dotted && !stands_in) {
    in.Record(
        {.kind = EventKind::kPatch, .subject = dotted, .origin = owner.trace, .certain = certain});
  }
  in.Set(ChangesOf(in).attributes, dotted, value);
}

void NoteTested(Interpreter& in, const External& attribute) {
  ChangesOf(in).tested.insert(attribute.name);
}

Value GetLibraryItem(Interpreter& in, const Value& owner, const Value& key) {
  const External& external = *owner.Only<External>();
  if (external.name == "sys.modules") {
    if (key.May(Kind::kString) || key.flow.Has(Source::kDecoded))
      return ModuleFromTable(in, key, external.trace);
    in.Record({.kind = EventKind::kInspection, .subject = "sys.modules", .origin = external.trace});
  }
  if (external.name == "os.environ") return Variable(in, key, {});
  if (external.name == "builtins") return in.GetAttribute(owner, in.Describe(key));
  if (external.name.ends_with(".__path__"))
    return PlainString(in, fmt::format("{}/{}", kPackageFolder, OwnerPart(external.name)));
  return external.result ? owner.With(in.FlowOf(key)) : in.Opaque(in.FlowOf({owner, key}));
}

void SetLibraryItem(Interpreter& in, const External& owner, const Value& key, const Value& value) {
  for (const std::string& name : NamesIn(in, key)) {
    if (owner.name == "os.environ") ChangeSetting(in, "os.environ." + Printable(name), value);
    if (owner.name == "builtins") SetLibraryAttribute(in, owner, name, value, true);
    if (owner.name == "sys.modules" &&
        (IsInstalled(name) || OneOf(name, "__main__ reference utils task"))) {
      in.Record({.kind = EventKind::kPatch,
                 .subject = name,
                 .arguments = {"module"},
                 .origin = owner.trace});
    }
  }
}

}  // namespace scrutineer::analysis
