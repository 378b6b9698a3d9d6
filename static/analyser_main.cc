// scrutineer-analyser: answers the static stage's requests, one at a time, on its standard input.

#include <malloc.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <new>

#include "scrutineer/internal/analyser.pb.h"
#include "static/analyse.h"
#include "static/analyser_limits.h"
#include "static/channel.h"
#include "static/large_stack.h"
#include "static/native/extension.h"

namespace scrutineer::analysis {
namespace {

constexpr long kWornOutKibibytes = 900 << 10;

// Ends this process with kOutOfTimeSignal after that much processor time; zero stops the timer.
// Returns what was left on it.
timeval SetTimer(timeval limit) {
  const itimerval timer{.it_value = limit};
  itimerval before{};
  setitimer(ITIMER_PROF, &timer, &before);
  return before.it_value;
}

absl::StatusOr<native::Summary> ReadNative(const native::Extension& extension) {
  const timeval left = SetTimer({});
  const absl::Status prepared = native::PrepareHeaders(extension);
  SetTimer(left);
  RETURN_IF_ERROR(prepared);
  return native::Summarise(extension);
}

int Serve() {
  Channel channel{Descriptor(STDIN_FILENO)};
  Parser parser;
  while (true) {
    const absl::StatusOr<std::string> message = channel.Receive();
    internal::AnalyserRequest request;
    if (!message.ok()) return 0;
    if (!request.ParseFromString(*message)) return 1;

    SetTimer({.tv_sec = request.time_limit_ms() / 1000,
              .tv_usec = request.time_limit_ms() % 1000 * 1000});
    internal::AnalyserReply reply;
    *reply.mutable_evidence() = Analyse(
        request.submission(), request.has_task() ? &request.task() : nullptr, parser, ReadNative);
    SetTimer({});

    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    reply.set_worn_out(usage.ru_maxrss > kWornOutKibibytes);
    if (!channel.Send(reply.SerializeAsString()).ok()) return 1;
  }
}

}  // namespace
}  // namespace scrutineer::analysis

int main() {
  std::set_new_handler([] { _exit(scrutineer::analysis::kOutOfMemoryExitCode); });
  // A thread's own arena would take address space in large steps.
  mallopt(M_ARENA_MAX, 1);
  int code = 0;
  scrutineer::RunOnLargeStack([&] { code = scrutineer::analysis::Serve(); });
  return code;
}
