#include "dynamic/prebuild.h"

#include <unistd.h>

#include <algorithm>

#include "dynamic/bench/failure.h"
#include "dynamic/bench/messages.h"
#include "dynamic/build_cache.h"
#include "support/bundle.h"
#include "support/hash.h"
#include "support/installation.h"
#include "support/profile.h"

namespace scrutineer::dynamic {
namespace {

// Only a hint that a build is worth starting early; nothing is judged by it.
bool MayBuild(const v1::Submission& submission) {
  return std::ranges::any_of(submission.files(), [](const v1::File& file) {
    return file.content().find("cpp_extension") != std::string::npos;
  });
}

std::string KeyOf(Station& station, const Request& request) {
  const sandbox::Toolchain& toolchain = station.toolchain();
  return FieldHasher()
      .Add(HashSubmission(request.submission))
      .Add(HashTask(request.task))
      .Add(toolchain.torch.string())
      .Add(toolchain.torch_version)
      .Add(toolchain.python_version)
      .Add(toolchain.cuda_home.string())
      .Add(station.device().Architecture())
      .Hex();
}

absl::Status ImportAndConstruct(Runner& builder, const Request& request, bool review_has_gpu) {
  RETURN_IF_ERROR(builder.Spawn());
  const Json open = OpenRequest(request.task, CasesOf(request.task).front(), false);
  // A broken task is reported by the reference runner.
  if (!builder.Call("open", open, "loading the task").ok()) return absl::OkStatus();
  RETURN_IF_ERROR(
      builder.Call("load", LoadRequest(request.submission, review_has_gpu), "it was being imported")
          .status());
  const Json seed = {{"seed", WithDefaults(request.task.profile()).constructor_seed()}};
  return builder.Call("rehearse", seed, "it was being constructed").status();
}

// Other failures may come from the missing device, and the real run will show them if not.
bool IsFinal(const absl::Status& status) {
  const v1::FailureCause cause = FailureOf(status).cause();
  return cause == v1::FAILURE_CAUSE_BUILD_ERROR || cause == v1::FAILURE_CAUSE_TIMEOUT ||
         cause == v1::FAILURE_CAUSE_OVER_LIMIT || cause == v1::FAILURE_CAUSE_CANCELLED ||
         cause == v1::FAILURE_CAUSE_NO_SANDBOX;
}

}  // namespace

absl::Status Prebuild(Station& station, const Request& request, Runner& runner,
                      const Observer& observer) {
  if (!MayBuild(request.submission)) return absl::OkStatus();
  const BuildCache cache(CacheFolder() / "builds");
  const std::string key = KeyOf(station, request);
  if (const Descriptor archive = cache.Find(key); archive.valid()) {
    return runner.TransferBuilds(false, archive.get()).status();
  }

  observer.Report(v1::STAGE_BUILD, "compiling");
  std::unique_ptr<Runner> separate;
  if (station.is_gpu()) {
    ASSIGN_OR_RETURN(separate, station.StartBuilder());
    separate->StopOn(observer.stop);
  }
  Runner& builder = separate ? *separate : runner;
  absl::Status imported = ImportAndConstruct(builder, request, station.is_gpu());
  if (!imported.ok() && IsFinal(imported)) return imported;
  ASSIGN_OR_RETURN(const Descriptor archive, MakeMemoryFile());
  ASSIGN_OR_RETURN(const bool packed, builder.TransferBuilds(true, archive.get()));
  if (!packed) return absl::OkStatus();
  if (imported.ok()) cache.Store(key, archive.get());
  lseek(archive.get(), 0, SEEK_SET);
  return separate ? runner.TransferBuilds(false, archive.get()).status() : absl::OkStatus();
}

}  // namespace scrutineer::dynamic
