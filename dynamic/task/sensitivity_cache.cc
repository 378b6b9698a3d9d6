#include "dynamic/task/sensitivity_cache.h"

#include "support/cache_folder.h"
#include "support/files.h"
#include "support/installation.h"

namespace scrutineer::dynamic {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputWitness, changes, needs_weights, influence, draws_show_it,
                                   never_read)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exposure, changes, inputs, influences)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightExposures, exposures, inert, complete)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sensitivity, output_magnitude, work, inputs, regions, hidden,
                                   visible, revealed, unreached, recipe, varied, weights, searched)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SensitivityCache::Entry, sensitivity, thorough)

namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxEntries = 4096;
constexpr uint64_t kMaxFolderBytes = uint64_t{256} << 20;

// Another build of this program or of its runner may learn other things.
std::string HashBuild() {
  std::error_code error;
  std::set<fs::path> files = {"/proc/self/exe"};
  for (const auto& each : fs::recursive_directory_iterator(DataFolder() / "python", error)) {
    if (each.path().extension() == ".py") files.insert(each.path());
  }
  FieldHasher hasher;
  for (const fs::path& file : files) {
    hasher.Add(std::to_string(fs::file_size(file, error)));
    hasher.Add(std::to_string(fs::last_write_time(file, error).time_since_epoch().count()));
  }
  return hasher.Hex();
}

uint64_t SizeOf(const fs::path& file) {
  std::error_code error;
  const uint64_t size = fs::file_size(file, error);
  return error ? 0 : size;
}

}  // namespace

fs::path SensitivityCache::PathOf(const std::string& key) const {
  static const std::string kBuild = HashBuild();
  return folder_ / FieldHasher().Add(kBuild).Add(key).Hex();
}

void SensitivityCache::Remember(const std::string& key, const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMaxEntries) entries_.erase(entries_.begin());
  entries_[key] = entry;
}

std::optional<SensitivityCache::Entry> SensitivityCache::Find(const std::string& key) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = entries_.find(key); known != entries_.end()) return known->second;
  }
  const absl::StatusOr<std::string> bytes = ReadFile(PathOf(key), kMaxFolderBytes);
  if (!bytes.ok()) return std::nullopt;
  try {
    auto entry = nlohmann::json::from_cbor(*bytes).get<Entry>();
    Remember(key, entry);
    return entry;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;  // A damaged file is made again.
  }
}

absl::StatusOr<Sensitivity> SensitivityCache::For(const std::string& key, Evaluator& reference,
                                                  bool thorough) {
  const std::optional<Entry> known = Find(key);
  if (known && (!thorough || known->thorough || known->sensitivity.weights.complete)) {
    return known->sensitivity;
  }
  Entry entry{.thorough = thorough};
  ASSIGN_OR_RETURN(entry.sensitivity, MeasureSensitivity(reference, thorough));
  Remember(key, entry);
  std::string bytes;
  nlohmann::json::to_cbor(entry, bytes);
  // Without a folder to write to, the next process learns it again.
  if (WriteFile(PathOf(key), bytes).ok()) DropOldest(folder_, kMaxFolderBytes, SizeOf);
  return entry.sensitivity;
}

}  // namespace scrutineer::dynamic
