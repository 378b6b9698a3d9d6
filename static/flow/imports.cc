#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "static/flow/interpreter.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int kMaxNestedCode = 16;

}  // namespace

Scope* Interpreter::globals() const {
  Scope* scope = frame_->scope;
  while (scope->parent != nullptr) scope = scope->parent;
  return scope;
}

Instance* Interpreter::RunModule(int file, const std::string& name, Instance* module) {
  if (module == nullptr) {
    module = NewInstance("<module>", {.file = file});
    module->attributes->type = Scope::kModule;
  }
  Set(modules_, name, module);
  auto parsed = workspace.Parse(file);
  if (auto* fault = std::get_if<Fault>(&parsed)) {
    Stop(std::move(*fault));
    return module;
  }
  const Place caller = std::exchange(here, {.file = file});
  Set(module->attributes, "__name__", PlainString(*this, name));
  Set(module->attributes, "__file__",
      PlainString(*this, fmt::format("{}/{}", kBundleFolder, workspace.PathOf(file))));
  Frame frame{.scope = module->attributes,
              .callers = frame_->callers,
              .caller = frame_,
              .depth = frame_->depth + 1};
  Frame* const outer = std::exchange(frame_, &frame);
  Run(std::get<const Tree*>(parsed)->root().List("body"));
  frame_ = outer;
  here = caller;
  return module;
}

Value Interpreter::RunCode(const Text& code, Scope* scope) {
  Spend(1000 + code.size());
  if (frame_->depth > kMaxNestedCode) return {};
  const auto parsed = workspace.Parse(code);
  if (const auto* fault = std::get_if<Fault>(&parsed)) {
    if (fault->kind != Fault::kSyntax) Stop(fault->kind, fault->message, here);
    return {};
  }
  const Block body = std::get<const Tree*>(parsed)->root().List("body");
  const Place caller = here;
  Frame frame{.scope = scope != nullptr ? scope : frame_->scope,
              .callers = Step(frame_->callers, "runs source held in a string"),
              .caller = frame_,
              .depth = frame_->depth + 1};
  Frame* const outer = std::exchange(frame_, &frame);
  Value result = None();
  if (body.size() == 1 && body[0]->syntax == Syntax::kExpr) {
    result = Evaluate(body[0]->Child("value"));
  } else {
    Run(body);
  }
  frame_ = outer;
  here = caller;
  return result;
}

// Empty unless the submission or its task has that module.
Value Interpreter::ImportFile(const std::string& name) {
  if (Value loaded = Get(modules_, name); !loaded.empty()) return loaded;
  if (here.file < 0) return {};
  std::string relative = name;
  std::ranges::replace(relative, '.', '/');
  const std::filesystem::path beside =
      std::filesystem::path(workspace.PathOf(here.file)).parent_path();
  for (const Owner owner : {Owner::kSubmission, Owner::kTask}) {
    if (owner == Owner::kSubmission && workspace.InTask(here)) continue;
    for (const std::string& stem : {relative, (beside / relative).string()}) {
      for (const char* ending : {".py", "/__init__.py"}) {
        const std::optional<int> file = workspace.Find(owner, stem + ending);
        if (file && *file != here.file) return RunModule(*file, name);
      }
      const auto inside = [&](int file) {
        return workspace.PathOf(file).starts_with(stem + "/") &&
               workspace.PathOf(file).ends_with(".py");
      };
      if (!IsInstalled(name) && std::ranges::any_of(workspace.FilesOf(owner), inside)) {
        Instance* package = NewInstance("<module>", here);
        Set(package->attributes, "__name__", PlainString(*this, name));
        Set(modules_, name, package);
        return package;
      }
    }
  }
  if (IsInstalled(name)) return {};
  for (const std::string& path : KnownFiles(*this)) {
    if (path != relative + ".py" && !path.ends_with("/" + relative + ".py")) continue;
    Value written = LoadModule(*this, name, FileContents(*this, path));
    Set(modules_, name, written);
    return written;
  }
  return {};
}

Value Interpreter::Import(const std::string& name) {
  if (Value own = ImportFile(name); !own.empty()) return own;
  Record({.kind = EventKind::kImport, .subject = name});
  if (!IsInstalled(name)) MayRaise();
  return Named(name, {}, Step(nullptr, fmt::format("`{}` is imported", name)));
}

void Interpreter::RunImport(const Node& statement) {
  for (const Node* alias : statement.List("names")) {
    here = statement.place;
    const std::string name(alias->text);
    const std::string top = name.substr(0, name.find('.'));
    const Value module = Import(name);
    if (const Node* renamed = alias->Child("asname")) {
      BindName(renamed->text, module);
    } else if (live()) {
      Set(frame_->declared.contains(top) ? globals() : frame_->scope, top,
          top == name ? module : Import(top));
    }
  }
}

void Interpreter::RunImportFrom(const Node& statement) {
  const std::string name(statement.text);
  const Value module = name.empty() ? Value() : Import(name);
  for (const Node* alias : statement.List("names")) {
    const std::string member(alias->text);
    if (member != "*") {
      const Node* renamed = alias->Child("asname");
      if (module.Is(Kind::kExternal))
        Record({.kind = EventKind::kImport, .subject = name + "." + member});
      BindName((renamed != nullptr ? renamed : alias)->text,
               module.empty() ? Import(member) : GetAttribute(module, member));
    } else if (const Instance* own = module.Only<Instance>()) {
      for (const std::string_view key : std::vector(own->attributes->order)) {
        if (!key.starts_with('_')) BindName(key, Get(own->attributes, key));
      }
    } else {
      starred_modules_.push_back(name);
      open_namespace |= !IsInstalled(name);
    }
  }
}

}  // namespace scrutineer::analysis
