#include "reviewer/access/tokens.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/flags.h"
#include "reviewer/cli/terminal.h"

namespace scrutineer::cli {
namespace {

struct TokenFlags {
  access::Caller holder;
  std::string file;
};

ExitCode Add(const TokenFlags& flags) {
  ASSIGN_OR_RETURN(const std::string token, access::TokenFile::Issue(flags.file, flags.holder));
  Print(token + "\n");
  return kExitPassed;
}

}  // namespace

void AddTokenCommand(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("token", "Make tokens for a server");
  command.require_subcommand(1);
  command.footer(R"(Example:
  scrutineer token add nightly-eval --role pipeline --tokens tokens.txt

The token is printed once; the file keeps its hash. To revoke it, delete its line. A server
notices either change without a restart.)");
  CLI::App& add =
      *command.add_subcommand("add", "Print a new token, and add it to a server's file");
  TokenFlags& flags = Bind(add, Add);
  add.add_option("NAME", flags.holder.name, "Who holds it")->type_name("")->required();
  AddChoice(
      add, "--role", {access::kRoleNames.begin(), access::kRoleNames.end()},
      [&](size_t index) { flags.holder.role = static_cast<access::Role>(index); }, "What it allows")
      ->required();
  add.add_option("--tokens", flags.file, "The file that `serve --tokens` reads")
      ->type_name("FILE")
      ->required();
}

}  // namespace scrutineer::cli
