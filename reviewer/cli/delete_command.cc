#include <fmt/format.h>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/filter.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/json.h"
#include "reviewer/render/words.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

struct DeleteFlags {
  std::vector<std::string> ids;
  v1::ReviewFilter filter;
  std::string reason;
  bool preview = false;
  Format format = Format::kText;
  BackendFlags backend;
};

ExitCode DeleteEach(reviewer::Backend& backend, const std::vector<std::string>& ids,
                    const DeleteFlags& flags) {
  v1::DeleteReviewRequest request;
  request.set_reason(ValidUtf8(flags.reason));
  size_t deleted = 0;
  for (const std::string& id : ids) {
    request.set_id(ValidUtf8(id));
    const absl::StatusOr<v1::Deletion> record = backend.Delete(request);
    if (absl::IsNotFound(record.status()) || absl::IsPermissionDenied(record.status())) {
      PrintError(record.status(), id);
      continue;
    }
    RETURN_IF_ERROR(record.status());
    ++deleted;
    Print(flags.format == Format::kJson ? render::RenderJson(*record)
                                        : render::Printable(id) + ": deleted\n");
  }
  if (flags.format == Format::kText && ids.size() != 1) {
    Print(fmt::format("{} of {} reviews deleted.\n", deleted, ids.size()));
  }
  return deleted == ids.size() ? kExitPassed : kExitUsage;
}

ExitCode Delete(const DeleteFlags& flags) {
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  return DeleteEach(*backend, flags.ids, flags);
}

ExitCode Prune(const DeleteFlags& flags) {
  if (flags.filter.ByteSizeLong() == 0) {
    return absl::InvalidArgumentError("choose the reviews, as with --older-than 30d or --verdict");
  }
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, FinishedIds(*backend, flags.filter));
  if (!flags.preview) return DeleteEach(*backend, ids, flags);
  for (const std::string& id : ids) {
    v1::Deletion record;
    record.set_id(id);
    Print(flags.format == Format::kJson ? render::RenderJson(record)
                                        : render::Printable(id) + "\n");
  }
  if (flags.format == Format::kText) Print(fmt::format("{} would be deleted.\n", ids.size()));
  return kExitPassed;
}

DeleteFlags& AddSharedFlags(CLI::App& command, ExitCode (*run)(const DeleteFlags&)) {
  DeleteFlags& flags = Bind(command, run);
  command.add_option("--reason", flags.reason, "Kept with your name and the time");
  AddFormatFlag(command, flags.format, false);
  flags.backend.AddTo(command);
  return flags;
}

}  // namespace

void AddDeleteCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("delete", "Delete reviews and their code, leaving a record");
  command.footer(R"(Example:
  scrutineer delete 5f0c2a91d3e47b68 --reason "It held a customer's kernel")");
  command.add_option("ID", AddSharedFlags(command, Delete).ids, "The reviews")
      ->type_name("")
      ->required();
}

void AddPruneCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("prune", "Delete the finished reviews that match the filters");
  command.footer(R"(Examples:
  scrutineer prune --older-than 90d --preview
  scrutineer prune --older-than 7d --verdict invalid)");
  DeleteFlags& flags = AddSharedFlags(command, Prune);
  command.add_flag("--preview,--dry-run", flags.preview, "Only say which would be deleted");
  AddFilterFlags(command, flags.filter);
}

}  // namespace scrutineer::cli
