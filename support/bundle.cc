#include "support/bundle.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <map>
#include <set>

#include "support/files.h"
#include "support/hash.h"
#include "support/profile.h"

namespace scrutineer {
namespace {

constexpr size_t kMaxPathBytes = 240;

bool IsSafePath(const std::string& path) {
  const auto control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (path.size() > kMaxPathBytes || std::ranges::any_of(path, control)) return false;
  const std::vector<std::string> parts = absl::StrSplit(path, '/');
  return std::ranges::none_of(
      parts, [](const std::string& part) { return part.empty() || part == "." || part == ".."; });
}

FieldHasher HashFiles(const Files& files, const std::string& entry_file) {
  std::map<std::string_view, std::string_view> sorted;
  for (const v1::File& file : files) sorted[file.path()] = file.content();
  const v1::File* entry = FindFile(files, entry_file);
  FieldHasher hasher;
  hasher.Add(std::to_string(sorted.size())).Add(entry != nullptr ? entry->path() : entry_file);
  for (const auto& [path, content] : sorted) hasher.Add(path).Add(content);
  return hasher;
}

}  // namespace

absl::Status CheckBundle(const Files& files, const std::string& entry_file) {
  if (files.size() > kMaxBundleFiles) {
    return absl::OutOfRangeError(
        fmt::format("it has {} files, and the limit is {}", files.size(), kMaxBundleFiles));
  }
  size_t bytes = 0;
  std::set<std::string> paths;
  for (const v1::File& file : files) {
    bytes += file.content().size();
    if (!IsSafePath(file.path())) {
      return absl::InvalidArgumentError(
          fmt::format("{:?} is not a plain relative path of at most {} bytes",
                      file.path().substr(0, kMaxPathBytes), kMaxPathBytes));
    }
    if (!paths.insert(file.path()).second) {
      return absl::InvalidArgumentError(fmt::format("it has {:?} twice", file.path()));
    }
  }
  if (bytes > kMaxBundleBytes) {
    return absl::OutOfRangeError(fmt::format("it has {} bytes, and the limit is 2 MiB", bytes));
  }
  for (const std::string& path : paths) {
    const auto below = paths.lower_bound(path + "/");
    if (below != paths.end() && below->starts_with(path + "/")) {
      return absl::InvalidArgumentError(fmt::format("{:?} is both a file and a folder", path));
    }
  }
  if (FindFile(files, entry_file) != nullptr) return absl::OkStatus();
  if (files.empty()) return absl::InvalidArgumentError("it has no files");
  if (entry_file.empty())
    return absl::InvalidArgumentError("it has several files and no entry file");
  return absl::InvalidArgumentError(fmt::format("its entry file {:?} is not among its files",
                                                entry_file.substr(0, kMaxPathBytes)));
}

const v1::File* FindFile(const Files& files, const std::string& path) {
  if (path.empty()) return files.size() == 1 ? &files[0] : nullptr;
  const auto found = std::find_if(files.begin(), files.end(),
                                  [&](const v1::File& file) { return file.path() == path; });
  return found == files.end() ? nullptr : &*found;
}

absl::Status WriteBundle(const Files& files, const std::filesystem::path& folder) {
  for (const v1::File& file : files)
    RETURN_IF_ERROR(WriteFile(folder / file.path(), file.content()));
  return absl::OkStatus();
}

std::string SerializeInOrder(const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream output(&bytes);
    google::protobuf::io::CodedOutputStream stream(&output);
    stream.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&stream);
  }
  return bytes;
}

std::string HashSubmission(const v1::Submission& submission) {
  FieldHasher hasher = HashFiles(submission.files(), submission.entry_file());
  hasher.Add(submission.entry_point());
  if (submission.destination_passing()) hasher.Add("destination passing");
  return hasher.Hex();
}

std::string HashTask(const v1::Task& task) {
  FieldHasher hasher = HashFiles(task.files(), task.entry_file());
  const v1::TaskProfile profile = WithDefaults(task.profile());
  hasher.Add(v1::TaskFormat_Name(FormatOf(task)))
      .Add(v1::WeightSharing_Name(profile.weight_sharing()))
      .Add(v1::ModelMode_Name(profile.mode()))
      .Add(v1::Precision_Name(profile.precision()))
      .Add(fmt::format("{} {:a} {:a}", profile.constructor_seed(), profile.absolute_tolerance(),
                       profile.relative_tolerance()));
  for (const v1::TaskCase& size : CasesOf(task)) {
    hasher.Add(size.untimed() ? "untimed" : "timed").Add(size.name()).Add(size.arguments_json());
    if (size.has_profile()) hasher.Add("profile").Add(size.profile().SerializeAsString());
  }
  // Stored tasks are found by their hashes, so a setting counts only where it is used.
  const auto add_if = [&](bool used, std::string_view name, const auto& value) {
    if (used) hasher.Add(name).Add(fmt::format("{}", value));
  };
  add_if(profile.checker() > v1::CHECKER_ELEMENTWISE, "checker",
         v1::Checker_Name(profile.checker()));
  add_if(profile.has_matching_share(), "share", profile.matching_share());
  add_if(profile.has_error_cap(), "cap", profile.error_cap());
  add_if(profile.input_cast() == v1::INPUT_CAST_ALL, "cast", "all");
  add_if(profile.module() != v1::NAMESPACE_UNSPECIFIED, "module",
         v1::Namespace_Name(profile.module()));
  add_if(!task.check_file().empty(), "check", task.check_file());
  add_if(!task.tensor_files().empty(), "tensors", HashFiles(task.tensor_files(), "").Hex());
  for (const auto& [rule, value] :
       std::map<std::string, double>(task.thresholds().begin(), task.thresholds().end())) {
    hasher.Add("threshold").Add(rule).Add(fmt::format("{:a}", value));
  }
  for (const auto& [subject, domain] :
       std::map<std::string, v1::Domain>(task.domains().begin(), task.domains().end())) {
    hasher.Add("domain").Add(subject).Add(domain.SerializeAsString());
  }
  if (task.aggregate() > v1::AGGREGATE_GEOMETRIC_MEAN) {
    hasher.Add(v1::Aggregate_Name(task.aggregate()));
  }
  return hasher.Hex();
}

}  // namespace scrutineer
