// Context managers that are made of other things: generators, exit stacks and cuDNN's flags.

#include <array>
#include <ranges>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr std::array<const char*, 2> kCudnnFlags = {"enabled", "deterministic"};

Answer CallGenerator(Interpreter& in, const Call& call) {
  const Value function = StateOf(in, call.receiver, "<function>");
  if (call.name == "<context factory>.__call__")
    return Handle(in, "<generator>", {{"<function>", Partial(in, function, call)}});
  // With no `with` to say where it resumes, it runs to its end.
  if (call.name == "<generator>.__enter__")
    return in.Join(in.AnyOf(in.Iterate(in.Invoke(function, Call())).values), in.None());
  return std::nullopt;
}

Value CallExitStack(Interpreter& in, std::string_view method, const Call& call) {
  const Value exits = StateOf(in, call.receiver, "<exits>");
  const Value first = call.Argument(0);
  if (method == "enter_context") {
    Value entered = in.InvokeMethod(first, "__enter__", {});
    const Call no_exception{.positional = {in.None(), in.None(), in.None()}};
    in.InvokeMethod(exits, "append",
                    {Partial(in, in.GetAttribute(first, "__exit__"), no_exception)});
    return entered;
  }
  if (method == "callback")
    in.InvokeMethod(exits, "append", {Partial(in, first, call.WithoutFirst())});
  if (OneOf(method, "close __exit__")) {
    const Elements pending = in.Iterate(exits);
    for (const Value& exit : pending.values | std::views::reverse) in.Invoke(exit, Call());
    in.InvokeMethod(exits, "clear", {});
  }
  return call.receiver;
}

// What is left out is turned off, cuDNN itself included.
Value NewCudnnFlags(Interpreter& in, const Call& call) {
  const auto flag = [&](int position, std::string_view name) {
    return call.Argument(position, name).empty() ? in.Bool(false) : call.Argument(position, name);
  };
  return Handle(in, "<cudnn>",
                {{"enabled", flag(0, "enabled")}, {"deterministic", flag(3, "deterministic")}});
}

Value CallCudnnFlags(Interpreter& in, std::string_view method, const Value& flags) {
  for (const std::string flag : kCudnnFlags) {
    const std::string setting = "torch.backends.cudnn." + flag;
    const std::string saved = "<" + flag + ">";
    if (method == "__exit__") RestoreSetting(in, setting, StateOf(in, flags, saved));
    if (method != "__enter__") continue;
    SetState(in, flags, saved, SavedSetting(in, setting));
    const Value value = StateOf(in, flags, flag);
    const bool is_usual = in.TruthOf(value) == (flag == "enabled");
    if (!is_usual) ChangeSetting(in, setting, value);
  }
  return in.None();
}

}  // namespace

Value Within(Interpreter& in, const Value& context, const Interpreter::Action& action) {
  Value result;
  if (IsHandle(context, "<generator>")) {
    in.WithinGenerator(StateOf(in, context, "<function>"),
                       [&](const Value&) { result = in.Join(result, action()); });
    return result;
  }
  in.InvokeMethod(context, "__enter__", {});
  result = action();
  in.InvokeMethod(context, "__exit__", {});
  return result;
}

Answer CallContextManager(Interpreter& in, const Call& call) {
  const std::string_view owner = OwnerPart(call.name);
  const std::string_view method = LastPart(call.name);
  if (call.name == "contextlib.contextmanager")
    return Handle(in, "<context factory>", {{"<function>", call.Argument(0)}});
  if (call.name == "contextlib.suppress") return Handle(in, "<suppress>");
  if (call.name == "contextlib.ExitStack")
    return Handle(in, "<exit stack>", {{"<exits>", in.NewContainer(Container::kList, {})}});
  if (call.name == "torch.backends.cudnn.flags") return NewCudnnFlags(in, call);
  // Used as a decorator.
  if (method == "__call__" && OneOf(owner, "<context> <generator> <cudnn>")) {
    return Handle(in, "<in context>",
                  {{"<context>", call.receiver}, {"<function>", call.Argument(0)}});
  }
  if (call.name == "<in context>.__call__") {
    return Within(in, StateOf(in, call.receiver, "<context>"), [&] {
      return in.Invoke(StateOf(in, call.receiver, "<function>"),
                       Call{call.positional, call.keywords, call.rest});
    });
  }
  if (owner == "<exit stack>") return CallExitStack(in, method, call);
  if (owner == "<cudnn>") return CallCudnnFlags(in, method, call.receiver);
  return call.name.starts_with('<') ? CallGenerator(in, call) : std::nullopt;
}

}  // namespace scrutineer::analysis
