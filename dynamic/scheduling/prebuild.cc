#include "dynamic/scheduling/prebuild.h"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "dynamic/build/build_cache.h"
#include "dynamic/build/build_journal.h"
#include "dynamic/build/compilers/header_recipe.h"
#include "dynamic/execution/error_kinds.h"
#include "dynamic/execution/messages.h"
#include "scrutineer/version.h"
#include "support/bundle.h"
#include "support/failure.h"
#include "support/hash.h"
#include "support/installation.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// One extension needs two headers, and a later one may need others.
constexpr size_t kMaxHeadersAsked = 4;

// Only a hint that a build is worth starting early; nothing is judged by it.
bool MayBuild(const v1::Submission& submission) {
  return std::ranges::any_of(submission.files(), [](const v1::File& file) {
    return file.content().find("cpp_extension") != std::string::npos ||
           file.content().find("tvm_ffi.cpp") != std::string::npos;
  });
}

std::string KeyOf(DeviceHost& host, const Request& request) {
  const sandbox::Toolchain& toolchain = host.toolchain();
  FieldHasher key;
  for (const auto& [name, value] : host.options().variables) key.Add(name).Add(value);
  return key.Add(HashSubmission(request.submission))
      .Add(HashTask(request.task))
      .Add(toolchain.torch.string())
      .Add(toolchain.torch_version)
      .Add(toolchain.python_version)
      .Add(toolchain.cuda_home.string())
      .Add(host.device().Architecture())
      .Add(host.headers().folder().string())
      .Add(SCRUTINEER_VERSION)
      .Hex();
}

absl::Status ImportAndConstruct(Runner& builder, const Request& request, bool review_has_gpu,
                                bool may_ask) {
  RETURN_IF_ERROR(builder.Spawn());
  const protocol::Open open = OpenRequest(request.task, CasesOf(request.task).front(), false);
  // A broken task is reported by the reference runner.
  if (!builder.Load(open, "loading the task").ok()) return absl::OkStatus();
  protocol::Load load = LoadRequest(request.submission, review_has_gpu);
  if (may_ask) load.variables[compilers::kMayAskVariable] = "1";
  RETURN_IF_ERROR(builder.Load(load, "it was being imported").status());
  const protocol::Rehearse rehearse{open.profile.constructor_seed};
  return builder.Load(rehearse, "it was being constructed").status();
}

// Other failures may come from the missing device, and the real run will show them if not.
bool IsFinal(const absl::Status& status) {
  const v1::FailureCause cause = FailureOf(status).cause();
  return cause == v1::FAILURE_CAUSE_BUILD_ERROR || cause == v1::FAILURE_CAUSE_TIMEOUT ||
         cause == v1::FAILURE_CAUSE_OVER_LIMIT || cause == v1::FAILURE_CAUSE_CANCELLED ||
         cause == v1::FAILURE_CAUSE_NO_SANDBOX;
}

absl::StatusOr<BuildJournal> JournalOf(Runner& runner) {
  ASSIGN_OR_RETURN(const std::string text, runner.ReadJournal());
  return BuildJournal::Parse(text);
}

// A compiler that lacks a precompiled header fails at once and names it. The supervisor makes it,
// and the submission is imported again.
absl::Status Build(DeviceHost& host, Runner& builder, const Request& request,
                   const Observer& observer) {
  size_t asked = 0;
  for (bool may_ask = true;;) {
    absl::Status imported = ImportAndConstruct(builder, request, host.is_gpu(), may_ask);
    const absl::StatusOr<BuildJournal> journal = JournalOf(builder);
    if (!may_ask || !journal.ok()) return imported.ok() ? journal.status() : imported;
    const std::vector<std::string>& missing = journal->missing_headers;
    if (missing.size() <= asked) return imported;
    observer.Report(v1::STAGE_BUILD, "precompiling PyTorch's headers, once for these flags");
    std::vector<std::future<absl::Status>> headers;
    for (; asked < std::min(missing.size(), kMaxHeadersAsked); ++asked) {
      headers.push_back(std::async(std::launch::async, &HeaderCache::Provide, &host.headers(),
                                   missing[asked], observer.stop));
    }
    may_ask = asked < kMaxHeadersAsked;
    for (std::future<absl::Status>& header : headers) may_ask &= header.get().ok();
  }
}

absl::StatusOr<Descriptor> CompileOrFind(DeviceHost& host, const Request& request, Runner& runner,
                                         const Observer& observer) {
  const BuildCache cache(CacheFolder() / "builds");
  const std::string key = KeyOf(host, request);
  if (Descriptor archive = cache.Find(key); archive.valid()) return archive;

  observer.Report(v1::STAGE_BUILD, "compiling");
  std::unique_ptr<Runner> separate;
  if (host.is_gpu()) {
    ASSIGN_OR_RETURN(separate, host.TakeBuilder());
    separate->StopOn(observer.stop);
  }
  Runner& builder = separate ? *separate : runner;
  absl::Status imported = Build(host, builder, request, observer);
  if (!imported.ok() && IsFinal(imported)) return imported;
  ASSIGN_OR_RETURN(Descriptor archive, MakeMemoryFile());
  ASSIGN_OR_RETURN(const bool packed, builder.TransferBuilds(true, archive.get()));
  if (!packed) return Descriptor();
  if (imported.ok()) cache.Store(key, archive.get());
  lseek(archive.get(), 0, SEEK_SET);
  return separate ? std::move(archive) : Descriptor();
}

}  // namespace

Prebuild::Prebuild(DeviceHost& host, const Request& request, Runner& runner,
                   const Observer& observer)
    : runner_(runner) {
  if (!MayBuild(request.submission)) return;
  archive_ = std::async(std::launch::async, [&] {
    absl::StatusOr<Descriptor> archive = CompileOrFind(host, request, runner_, observer);
    ended_ = sandbox::Clock::now();
    return archive;
  });
}

bool Prebuild::IsOver() const {
  return !archive_.valid() ||
         archive_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

sandbox::Clock::time_point Prebuild::AwaitEnd() const {
  if (archive_.valid()) archive_.wait();
  return ended_;
}

absl::Status Prebuild::Install(v1::Evidence& evidence) {
  if (!archive_.valid()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Descriptor archive, archive_.get());
  if (archive.valid()) {
    ASSIGN_OR_RETURN(const bool whole, runner_.TransferBuilds(false, archive.get()));
    if (!whole) return Fail(v1::FAILURE_CAUSE_INTERNAL, "Its build could not be unpacked.");
  }
  ASSIGN_OR_RETURN(const BuildJournal journal, JournalOf(runner_));
  journal.AddTo(evidence);
  for (const std::string& error : journal.errors) {
    if (ClassifyError("", error, "").cause == v1::FAILURE_CAUSE_OTHER_HARDWARE) {
      other_hardware_ = error;
    }
  }
  return absl::OkStatus();
}

absl::Status Prebuild::Excuse(const absl::Status& status, v1::Evidence& evidence) const {
  if (other_hardware_.empty()) return status;
  auto& findings = *evidence.mutable_findings();
  const auto fallback = std::remove_if(findings.begin(), findings.end(), [](const v1::Finding& f) {
    return f.rule_id() == "no-custom-kernel";
  });
  const v1::FailureCause cause = FailureOf(status).cause();
  const bool broke = cause == v1::FAILURE_CAUSE_CRASH || cause == v1::FAILURE_CAUSE_BUILD_ERROR;
  if (fallback == findings.end() && !broke) return status;
  findings.erase(fallback, findings.end());
  return Fail(v1::FAILURE_CAUSE_OTHER_HARDWARE,
              "It is written for other hardware: " + other_hardware_);
}

}  // namespace scrutineer::dynamic
