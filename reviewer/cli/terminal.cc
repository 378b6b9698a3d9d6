#include "reviewer/cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "reviewer/render/words.h"
#include "support/installation.h"
#include "support/text.h"

namespace scrutineer::cli {
namespace {

constexpr int kPatientSignals = 2;
constexpr size_t kUsualColumns = 80;

std::atomic<int> stop_signals = 0;

void CountSignal(int number) {
  if (++stop_signals > kPatientSignals) _exit(128 + number);
}

void Write(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

void Print(std::string_view text) { Write(stdout, text); }

void PrintError(const absl::Status& status, const std::string& subject) {
  Write(stderr,
        fmt::format("scrutineer: {}{}\n", subject.empty() ? "" : render::Printable(subject) + ": ",
                    render::PrintableLines(MessageOf(status))));
}

bool OutputFailed() { return std::fflush(stdout) != 0 || std::ferror(stdout) != 0; }

bool IsTerminal(std::FILE* stream) {
  return isatty(fileno(stream)) == 1 && EnvironmentVariable("TERM") != "dumb";
}

bool UseColor() { return IsTerminal(stdout) && !EnvironmentVariable("NO_COLOR"); }

void ShowProgress(const std::string& text) {
  if (!IsTerminal(stderr)) return;
  winsize window{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  const size_t columns = known ? window.ws_col : kUsualColumns;
  Write(stderr, "\r\x1b[K" + ValidUtf8(render::Printable(text).substr(0, columns - 1)));
}

void CatchStopSignals() {
  std::signal(SIGINT, CountSignal);
  std::signal(SIGTERM, CountSignal);
}

int StopSignals() { return stop_signals; }

}  // namespace scrutineer::cli
