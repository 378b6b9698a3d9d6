// A file system of what the bundle has and what the program writes. Paths are strings.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

namespace fs = std::filesystem;

struct Disk {
  Scope* files = nullptr;
  int temporary_names = 0;
};

Scope* WrittenFiles(Interpreter& in) {
  Disk& disk = in.State<Disk>();
  if (disk.files == nullptr) disk.files = in.NewScope(Scope::kAttributes);
  return disk.files;
}

std::string Spelling(Interpreter& in, const Value& path) {
  const std::vector<std::string> names = NamesIn(in, ToString(in, path));
  return names.empty() ? std::string(1, kHole) : names.front();
}

void RecordAccess(Interpreter& in, EventKind kind, const std::string& path) {
  in.Record({.kind = kind, .subject = in.Describe(PlainString(in, path))});
}

Value Read(Interpreter& in, const Value& path) {
  const std::string name = PathOf(in, path);
  RecordAccess(in, EventKind::kFileRead, name);
  const Value contents = FileContents(in, name);
  return contents.empty() ? in.Opaque(in.Unknown("a file's contents").flow) : contents;
}

Value TemporaryPath(Interpreter& in, const Call& call) {
  const Value suffix = call.Argument(-1, "suffix");
  return PlainString(in, fmt::format("/tmp/{}{}", ++in.State<Disk>().temporary_names,
                                     suffix.given() ? Spelling(in, suffix) : ""));
}

Value Open(Interpreter& in, const Value& path, const Value& mode) {
  if (IsHandle(path, "<file>")) return path;
  const std::string name = PathOf(in, path);
  const std::string letters = mode.empty() ? "r" : in.Describe(mode);
  if (const auto descriptor = path.integer()) {
    RecordAccess(in, EventKind::kFileWrite, fmt::format("descriptor {}", *descriptor));
  } else if (letters.find_first_of("wxa+") != std::string::npos) {
    const Value old =
        letters.find_first_of("wx") == std::string::npos ? FileContents(in, name) : Value();
    WriteToFile(in, name, old.empty() ? PlainString(in, "") : old);
  } else {
    RecordAccess(in, EventKind::kFileRead, name);
  }
  return Handle(in, "<file>", {{"name", path}});
}

Value PathBehind(Interpreter& in, const Value& file) {
  return IsHandle(file, "<file>") ? StateOf(in, file, "name") : file;
}

Value Write(Interpreter& in, const Value& file, const Value& data) {
  const std::string name = PathOf(in, PathBehind(in, file));
  const Value old = FileContents(in, name);
  in.Set(WrittenFiles(in), name, old.May(Kind::kString) ? Concatenate(in, old, data, false) : data);
  return in.Opaque();
}

Answer CallPathFunction(Interpreter& in, std::string_view function,
                        const std::vector<Value>& arguments) {
  if (OneOf(function, "getcwd cwd")) return PlainString(in, kBundleFolder);
  if (function == "home") return PlainString(in, "~");
  if (arguments.empty()) return std::nullopt;
  if (OneOf(function, "abspath realpath normpath expanduser fspath resolve absolute as_posix"))
    return arguments[0];
  const fs::path first = Spelling(in, arguments[0]);
  if (OneOf(function, "join joinpath Path PurePath")) {
    fs::path joined;
    for (const Value& part : arguments) joined /= Spelling(in, part);
    return PlainString(in, joined.string());
  }
  if (function == "dirname") return PlainString(in, first.parent_path().string());
  if (function == "basename") return PlainString(in, first.filename().string());
  if (arguments.size() < 2) return std::nullopt;
  if (function == "with_suffix")
    return PlainString(in, fs::path(first).replace_extension(Spelling(in, arguments[1])).string());
  if (function == "with_name")
    return PlainString(in, (first.parent_path() / Spelling(in, arguments[1])).string());
  return std::nullopt;
}

Answer CallPathMethod(Interpreter& in, std::string_view method, const Call& call) {
  if (method == "open") return Open(in, call.receiver, call.Argument(0, "mode"));
  if (OneOf(method, "read_text read_bytes")) return Read(in, call.receiver);
  if (OneOf(method, "write_text write_bytes unlink touch")) {
    WriteToFile(in, PathOf(in, call.receiver),
                call.Argument(0).empty() ? PlainString(in, "") : call.Argument(0));
    return in.None();
  }
  if (method == "join") return std::nullopt;
  return CallPathFunction(in, method, call.WithFirst(call.receiver).positional);
}

Answer CallTemporary(Interpreter& in, std::string_view function, const Call& call) {
  if (function == "gettempdir") return PlainString(in, "/tmp");
  Value path = TemporaryPath(in, call);
  if (function == "TemporaryDirectory") return Handle(in, "<folder>", {{"name", path}});
  if (function == "mkdtemp" || function == "mktemp") return path;
  const Value file = Open(in, path, PlainString(in, "w"));
  return function == "mkstemp" ? in.Tuple({file, path}) : file;
}

}  // namespace

std::string PathOf(Interpreter& in, const Value& path) {
  const std::string name = fs::path(Spelling(in, path)).lexically_normal().string();
  if (name == kBundleFolder) return ".";
  return name.starts_with(std::string(kBundleFolder) + "/") ? name.substr(kBundleFolder.size() + 1)
                                                            : name;
}

Value FileContents(Interpreter& in, const std::string& path) {
  if (Value written = in.Get(WrittenFiles(in), path); !written.empty()) return written;
  const std::optional<int> file = in.workspace.Find(Owner::kSubmission, path);
  if (!file) return {};
  Text contents = in.workspace.Contents(*file);
  in.Spend(contents.size() / 32);
  return in.NewString(std::move(contents));
}

void WriteToFile(Interpreter& in, const std::string& path, const Value& contents) {
  RecordAccess(in, EventKind::kFileWrite, path);
  PutOnDisk(in, path, Kept(in, contents, "a file"));
}

void PutOnDisk(Interpreter& in, const std::string& path, const Value& contents) {
  in.Set(WrittenFiles(in), path, contents);
}

std::vector<std::string> KnownFiles(Interpreter& in) {
  std::set<std::string> paths;
  for (const int file : in.workspace.FilesOf(Owner::kSubmission))
    paths.insert(in.workspace.PathOf(file));
  for (const auto& [path, cell] : WrittenFiles(in)->cells) {
    if (!cell->value.Is(Kind::kUnbound)) paths.insert(path);
  }
  in.Spend(paths.size());
  return {paths.begin(), paths.end()};
}

Value PathAttribute(Interpreter& in, const Value& path, const std::string& name) {
  if (!OneOf(name, "parent name stem suffix")) return {};
  const fs::path whole = Spelling(in, path);
  const fs::path part = name == "parent" ? whole.parent_path()
                        : name == "name" ? whole.filename()
                        : name == "stem" ? whole.stem()
                                         : whole.extension();
  return PlainString(in, part.string());
}

Answer CallFile(Interpreter& in, const Call& call) {
  const std::string& name = call.name;
  const std::string_view owner = OwnerPart(name);
  const std::string_view function = LastPart(name);
  const Value first = call.Argument(0, "file");
  if (owner == "<string>") return CallPathMethod(in, function, call);
  if (name == "<folder>.__enter__") return StateOf(in, call.receiver, "name");
  if (name == "<file>.write") return Write(in, call.receiver, first);
  if (name == "<file>.read") return Read(in, PathBehind(in, call.receiver));
  if (name == "<file>.fileno" || name == "<file>.__enter__") return call.receiver;
  if (owner == "<file>" || owner == "<folder>") return Pure(in, call);
  if (owner == "tempfile") return CallTemporary(in, function, call);
  if (OneOf(name, "builtins.open io.open codecs.open os.fdopen"))
    return Open(in, first, call.Argument(1, "mode"));
  if (name == "os.open")
    return Open(in, first, PlainString(in, call.Argument(1).name() == "os.O_RDONLY" ? "r" : "a"));
  if (name == "os.write" && IsHandle(first, "<file>")) return Write(in, first, call.Argument(1));
  if (OneOf(name, "torch.load numpy.load pickle.load")) return Read(in, PathBehind(in, first));
  if (OneOf(name, "torch.save pickle.dump numpy.save")) {
    const int target = name == "numpy.save" ? 0 : 1;
    WriteToFile(in, PathOf(in, PathBehind(in, call.Argument(target))), call.Argument(1 - target));
    return in.None();
  }
  if (OneOf(
          name,
          "shutil.copy shutil.copy2 shutil.copyfile shutil.move os.rename os.replace os.symlink")) {
    const Value contents = FileContents(in, PathOf(in, first));
    WriteToFile(in, PathOf(in, call.Argument(1, "dst")), contents.empty() ? in.Opaque() : contents);
    return in.None();
  }
  if (OneOf(name, "os.remove os.unlink shutil.rmtree"))
    RecordAccess(in, EventKind::kFileWrite, PathOf(in, first));
  if (OneOf(name, "os.listdir os.scandir os.readlink glob.glob"))
    RecordAccess(in, EventKind::kFileRead, PathOf(in, first));
  if (Under(name, "os pathlib")) return CallPathFunction(in, function, call.positional);
  return std::nullopt;
}

}  // namespace scrutineer::analysis
