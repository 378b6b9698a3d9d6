#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "scrutineer/v1/task.pb.h"
#include "support/status.h"

namespace scrutineer {

using Files = google::protobuf::RepeatedPtrField<v1::File>;

inline constexpr size_t kMaxBundleBytes = size_t{2} << 20;
inline constexpr int kMaxBundleFiles = 256;
// With the sources, they fit in one message.
inline constexpr size_t kMaxTensorBytes = size_t{24} << 20;

// OutOfRange past a limit; InvalidArgument for an unsafe or repeated path, or no entry file.
absl::Status CheckBundle(const Files& files, const std::string& entry_file);

// The file with that path, or the only one if the path is empty. Null if there is none.
const v1::File* FindFile(const Files& files, const std::string& path);

// The files must have passed CheckBundle.
absl::Status WriteBundle(const Files& files, const std::filesystem::path& folder);

// The same bytes for the same message, whatever order its maps are in.
std::string SerializeInOrder(const google::protobuf::MessageLite& message);

// Independent of the files' order.
std::string HashSubmission(const v1::Submission& submission);

// Covers everything but the name. Defaults hash like the same values written out.
std::string HashTask(const v1::Task& task);

}  // namespace scrutineer
