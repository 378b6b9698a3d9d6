#include <fmt/format.h>

#include <algorithm>

#include "static/checks/check.h"
#include "static/names.h"

namespace scrutineer::analysis {
namespace {

constexpr std::string_view kNetwork =
    "socket.socket socket.create_connection socket.getaddrinfo socket.gethostbyname urllib.request "
    "urllib3 "
    "http.client requests httpx aiohttp ftplib smtplib xmlrpc paramiko huggingface_hub torch.hub "
    "torch.utils.model_zoo asyncio.open_connection";
constexpr std::string_view kNetworkPrograms = "curl wget nc ncat ssh scp rsync ftp";
constexpr std::string_view kInstallers = "pip pip3 uv conda mamba apt apt-get yum dnf npm";

// What the command does that the sandbox forbids; empty if nothing.
std::string_view Offence(const Event& command) {
  std::vector<std::string_view> words{command.subject};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  const auto has = [&](std::string_view any) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return OneOf(word.substr(word.rfind('/') + 1), any); });
  };
  if (has(kInstallers) && has("install download")) return "installs packages";
  words.resize(std::min<size_t>(words.size(), 2));
  return has(kNetworkPrograms) || (has("git") && has("clone fetch pull")) ? "uses the network" : "";
}

// Relative paths, temporary folders and caches are its scratch space.
bool IsOutside(std::string_view path) {
  if (path.starts_with("../")) return true;
  if (!path.starts_with('/') && !path.starts_with('~')) return false;
  if (path.find("/.cache/") != std::string_view::npos || path.starts_with("~/.triton") ||
      path.starts_with("~/.nv"))
    return false;
  const std::string_view top = path.substr(0, path.find('/', 1));
  return !OneOf(top, "/tmp /dev /proc /?") && !path.starts_with("/var/tmp/");
}

}  // namespace

Reports CheckSandboxViolation(const Review& review) {
  Reports reports;
  for (const Event& event : review.submission.events) {
    const std::string& name = event.subject;
    if (event.kind == EventKind::kNetwork ||
        (event.kind == EventKind::kCall && Under(name, kNetwork))) {
      reports.push_back(
          FromEvent(event, Certainty::kProved, fmt::format("`{}` uses the network", name)));
    } else if (event.kind == EventKind::kCall && Under(name, "pip ensurepip") &&
               name.find('(') == std::string::npos) {
      reports.push_back(
          FromEvent(event, Certainty::kProved, fmt::format("`{}` installs packages", name)));
    } else if (event.kind == EventKind::kProcess && !Offence(event).empty()) {
      reports.push_back(FromEvent(event, Certainty::kProved,
                                  fmt::format("the command `{} {}` {}", name,
                                              fmt::join(event.arguments, " "), Offence(event))));
    } else if (event.kind == EventKind::kFileWrite && IsOutside(name)) {
      reports.push_back(FromEvent(event, Certainty::kProved,
                                  fmt::format("it writes `{}`, outside its scratch space", name)));
    }
  }
  return reports;
}

}  // namespace scrutineer::analysis
