#include <absl/strings/str_split.h>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr size_t kMaxWords = 200;

// A compiler is known by its arguments, since its own path is often found at run time.
void FollowCompiler(Interpreter& in, const std::vector<std::string>& words) {
  std::vector<std::string> sources;
  std::vector<std::string> flags;
  std::string output;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (words[i - 1] == "-o") {
      output = PathOf(in, PlainString(in, word));
    } else if (word.starts_with('-') || words[i - 1] == "-I" || words[i - 1] == "-D") {
      flags.push_back(word);
    } else if (OneOf(LastPart(word), "cu cpp cc cxx c hip o")) {
      sources.push_back(PathOf(in, PlainString(in, word)));
    }
  }
  if (!output.empty() && !sources.empty()) WriteToFile(in, output, Compile(in, sources, flags));
}

void RunCommand(Interpreter& in, std::vector<std::string> words) {
  if (words.empty()) return;
  if (words.size() > kMaxWords) words.resize(kMaxWords);
  if (words.size() > 2 && words[1] == "-c" && words[0].ends_with("sh"))
    return RunShellCommand(in, words[2]);
  Event event{.kind = EventKind::kProcess, .subject = in.Describe(PlainString(in, words[0]))};
  for (size_t i = 1; i < words.size(); ++i)
    event.arguments.push_back(in.Describe(PlainString(in, words[i])));
  in.Record(std::move(event));
  FollowCompiler(in, words);
}

}  // namespace

void RunShellCommand(Interpreter& in, const std::string& command) {
  for (const auto part : absl::StrSplit(command, absl::ByAnyChar(";&|\n"))) {
    std::vector<std::string> words =
        absl::StrSplit(part, absl::ByAnyChar(" \t\"'"), absl::SkipEmpty());
    for (size_t i = 1; i < words.size(); ++i) {
      if (OneOf(words[i - 1], "> >>"))
        WriteToFile(in, PathOf(in, PlainString(in, words[i])), in.Opaque());
    }
    RunCommand(in, std::move(words));
  }
}

Answer CallProcess(Interpreter& in, const Call& call) {
  if (call.name == "runpy.run_module") {
    in.Record({.kind = EventKind::kCall, .subject = in.Describe(call.Argument(0, "mod_name"))});
    return CallUnknown(in, call);
  }
  if (call.name.starts_with("os.spawn") || call.name.starts_with("os.exec") ||
      call.name.starts_with("os.posix_spawn")) {
    // After the mode and the program's path comes the command, as a list or word by word.
    const Call rest = call.name.starts_with("os.spawn") ? call.WithoutFirst().WithoutFirst()
                                                        : call.WithoutFirst();
    const Value words =
        rest.Argument(0).May(Kind::kContainer) ? rest.Argument(0) : in.Tuple(rest.positional);
    return CallProcess(in, {.positional = {words}, .name = "subprocess.run"});
  }
  if (!OneOf(call.name,
             "os.system os.popen subprocess.run subprocess.call subprocess.check_call "
             "subprocess.check_output "
             "subprocess.Popen subprocess.getoutput subprocess.getstatusoutput")) {
    return std::nullopt;
  }
  const Value command = call.Argument(0, "args");
  for (const String* line : command.All<String>()) RunShellCommand(in, line->text->str());
  for (Container* list : command.All<Container>()) {
    std::vector<std::string> words;
    for (const Value& word : in.Iterate(list).values) {
      const std::vector<std::string> spellings = NamesIn(in, ToString(in, word));
      words.insert(words.end(), spellings.begin(), spellings.end());
    }
    RunCommand(in, std::move(words));
  }
  const Flow flow = in.FlowOf(command);
  if (const Mark* decoded = flow.Data(Source::kDecoded)) {
    in.Record({.kind = EventKind::kHiddenCode,
               .subject = "a command that it decodes",
               .origin = decoded->trace});
  }
  return in.Opaque();
}

}  // namespace scrutineer::analysis
