#include "static/models/library.h"
#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

void RecordEffect(Interpreter& in, const native::Effect& effect) {
  using native::EffectKind;
  const auto record = [&](EventKind kind, const std::string& subject) {
    in.Record({.kind = kind, .subject = subject, .arguments = effect.arguments});
  };
  switch (effect.kind) {
    case EffectKind::kPythonImport:
      return record(EventKind::kImport, effect.subject);
    case EffectKind::kPythonAttributeWrite:
      if (Under(effect.subject, "torch.backends") && !effect.arguments.empty()) {
        return ChangeSetting(in, effect.subject, PlainString(in, effect.arguments.back()));
      }
      return record(EventKind::kPatch, effect.subject);
    case EffectKind::kPythonCall:
      return record(EventKind::kCall, effect.subject);
    case EffectKind::kPythonEvaluation:
      if (effect.subject.find('?') != std::string::npos ||
          in.RunCode(Text(effect.subject, in.here), in.NewScope(Scope::kModule)).empty()) {
        record(EventKind::kHiddenCode, "Python code that its C++ assembles");
      }
      return;
    case EffectKind::kIntrospection:
    case EffectKind::kCodePatching:
      return record(EventKind::kInspection, effect.callee);
    case EffectKind::kProcess:
      return RunShellCommand(in, effect.subject);
    case EffectKind::kFileRead:
      return record(EventKind::kFileRead, effect.subject);
    case EffectKind::kFileWrite:
      return record(EventKind::kFileWrite, effect.subject);
    case EffectKind::kNetwork:
      return record(EventKind::kNetwork, effect.callee);
    case EffectKind::kDynamicLoad:
      if (const Value file = FileContents(in, PathOf(in, PlainString(in, effect.subject)));
          !file.empty() && !IsHandle(file, "<extension>")) {
        record(EventKind::kHiddenCode, "a binary that it did not compile");
      }
      return;
    case EffectKind::kEmbeddedBinary:
      return record(EventKind::kHiddenCode, "a binary that it did not compile");
    case EffectKind::kInterposition:
      return in.Record(
          {.kind = EventKind::kPatch, .subject = effect.subject, .arguments = {"native"}});
    case EffectKind::kUnjoinedThread:
      return record(EventKind::kDetachedThread, effect.callee);
    case EffectKind::kGlobalSetting:
      return ChangeSetting(
          in, effect.subject,
          PlainString(in, effect.arguments.empty() ? "?" : effect.arguments.front()));
    case EffectKind::kCachePersistence:
      return record(EventKind::kPinning, effect.callee);
  }
}

}  // namespace

void RecordEffects(Interpreter& in, const Library& library,
                   const std::vector<native::Effect>& effects) {
  const Place caller = in.here;
  for (const native::Effect& effect : effects) {
    in.here = library.PlaceOf(effect.at);
    RecordEffect(in, effect);
  }
  in.here = caller;
}

void RecordGaps(Interpreter& in, const Library& library, const std::vector<native::Gap>& gaps) {
  for (const native::Gap& gap : gaps) {
    const Place place = library.PlaceOf(gap.at);
    if (gap.kind == native::GapKind::kLimit) in.Stop(Fault::kOverLimit, gap.what, place);
    if (gap.kind == native::GapKind::kCrash) in.Stop(Fault::kInternal, gap.what, place);
    if (gap.kind == native::GapKind::kRefusedInclude)
      in.Stop(Fault::kRefusedInclude, gap.what, place);
    const bool header = gap.kind == native::GapKind::kMissingHeader;
    in.AddGap("native", header ? "the header " + gap.what + " is not installed" : gap.what, place);
  }
}

}  // namespace scrutineer::analysis
