#include <fmt/format.h>

#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/output.h"
#include "reviewer/cli/terminal.h"
#include "reviewer/render/json.h"
#include "reviewer/render/words.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

struct ResolveFlags {
  std::string id;
  v1::Decision decision = v1::DECISION_UNSPECIFIED;
  std::string reason;
  Format format = Format::kText;
  BackendFlags backend;
};

ExitCode Resolve(const ResolveFlags& flags) {
  ASSIGN_OR_RETURN(const auto backend, flags.backend.Open());
  v1::ResolveReviewRequest request;
  request.set_id(ValidUtf8(flags.id));
  request.set_decision(flags.decision);
  request.set_reason(ValidUtf8(flags.reason));
  ASSIGN_OR_RETURN(const v1::Review review, backend->Resolve(request));
  if (flags.format == Format::kJson) {
    Print(render::RenderJson(review));
    return kExitPassed;
  }
  Print(fmt::format("{}: {} -> {}\n", render::Printable(review.id()),
                    render::VerdictName(review.verdict()), render::VerdictName(review.outcome())));
  if (flags.decision == v1::DECISION_ACCEPT && review.has_failure()) {
    Print(fmt::format("The findings are waived, but the review had stopped: {}.\n",
                      render::CauseName(review.failure().cause())));
  }
  return kExitPassed;
}

}  // namespace

void AddResolveCommand(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("resolve", "Accept or reject a review, with a reason");
  command.footer(R"(Examples:
  scrutineer resolve 5f0c2a91d3e47b68 accept --reason "The 14x comes from fusing six kernels"
  scrutineer resolve 5f0c2a91d3e47b68 reject --reason "fp16 inside" --server localhost:50051)");
  ResolveFlags& flags = Bind(command, Resolve);
  command.add_option("ID", flags.id, "The review")->type_name("")->required();
  AddChoice(
      command, "DECISION", {"accept", "reject"},
      [&](size_t i) { flags.decision = i == 0 ? v1::DECISION_ACCEPT : v1::DECISION_REJECT; },
      "Accepting waives the findings")
      ->required();
  command.add_option("--reason", flags.reason, "Kept with your name and the time")->required();
  AddFormatFlag(command, flags.format, false);
  flags.backend.AddTo(command);
}

}  // namespace scrutineer::cli
