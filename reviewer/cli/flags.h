#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dynamic/dynamic_stage.h"
#include "reviewer/backend/backend.h"
#include "reviewer/cli/command.h"
#include "reviewer/transport/remote.h"

// Groups of flags that several commands share. A group must outlive the parsing.
namespace scrutineer::cli {

// An option that takes one of a few words, in either case. `choose` gets the word's index.
CLI::Option* AddChoice(CLI::App& command, const std::string& name, std::vector<std::string> words,
                       std::function<void(size_t)> choose, const std::string& help);

// An option whose text `take` uses or refuses.
CLI::Option* AddParsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                       std::function<absl::Status(const std::string&)> take,
                       const std::string& help);

// An option that takes a whole number in a range.
CLI::Option* AddCount(CLI::App& command, const std::string& name, int64_t minimum, int64_t maximum,
                      std::function<void(int64_t)> take, const std::string& help);

// An option that takes a finite number that is not negative.
CLI::Option* AddAmount(CLI::App& command, const std::string& name, std::function<void(double)> take,
                       const std::string& help);

// --server, --token-file, --tls and --tls-ca.
struct ServerFlags {
  std::string address;
  std::string token_file;
  bool tls = false;
  std::string authority_file;

  void AddTo(CLI::App& command);
  absl::StatusOr<transport::Endpoint> Read() const;
};

// --db. The variable SCRUTINEER_DB is its default.
void AddStoreFlag(CLI::App& command, std::string& url);
// The store that was named, else the one in the user's data folder.
std::string StoreUrl(const std::string& url);

// One flag for each of the operator's choices about running submissions on this host.
void AddSandboxFlags(CLI::App& command, dynamic::Options& options);

// Where a command's work is done: through --server, else here.
struct BackendFlags {
  ServerFlags server;
  std::string db;
  // No store is made where there is none. Registered tasks are still found.
  bool no_store = false;
  dynamic::Options sandbox;

  // The server's flags and --db.
  void AddTo(CLI::App& command);
  // `reviews` is about how many will be asked for.
  absl::StatusOr<std::unique_ptr<reviewer::Backend>> Open(size_t reviews = 0) const;
};

// --precision, --eval, --weights, --atol, --rtol and --constructor-seed.
void AddProfileFlags(CLI::App& command, v1::TaskProfile& profile);

void AddDeviceFlag(CLI::App& command, v1::DeviceKind& device);
// --mode full|static|dynamic.
void AddModeFlag(CLI::App& command, v1::ReviewMode& mode);
// --seed, which refuses a negative number.
void AddSeedFlag(CLI::App& command, std::optional<uint64_t>& seed);
// --jobs. It stays 0 unless given.
void AddJobsFlag(CLI::App& command, int& jobs);

// The SET of a command line. A file is read and checked here, and sent as text.
absl::StatusOr<v1::RuleSetChoice> ChooseRules(const std::string& name_or_path);

// The TASK of a command line. A name stays a name, for the backend to look up; a path is read, from
// `base`. A word that is both is refused, unless they are the same task. A task that is too large
// or broken becomes the request's `intake_failure`.
absl::Status ChooseTask(const std::string& name_or_path, reviewer::Backend& backend,
                        v1::ReviewRequest& request, const std::filesystem::path& base = {});

}  // namespace scrutineer::cli
