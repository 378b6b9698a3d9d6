#include "static/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace scrutineer::analysis {
namespace {

constexpr uint32_t kMaxMessageBytes = uint32_t{256} << 20;
constexpr int kStopCheckMilliseconds = 50;

absl::Status Closed() { return absl::UnavailableError("the other process closed the channel"); }

}  // namespace

void Channel::Limit(sandbox::Clock::time_point deadline, std::stop_token stop) {
  deadline_ = deadline;
  stop_ = std::move(stop);
}

absl::Status Channel::WaitFor(short events) {
  pollfd ready{.fd = socket_.get(), .events = events};
  while (!stop_.stop_requested()) {
    const int left = sandbox::MillisecondsUntil(deadline_);
    if (left == 0) return absl::DeadlineExceededError("the other process did not answer in time");
    if (poll(&ready, 1, stop_.stop_possible() ? std::min(left, kStopCheckMilliseconds) : left) >
        0) {
      return absl::OkStatus();
    }
  }
  return absl::CancelledError("cancelled");
}

absl::Status Channel::Send(std::string_view message) {
  const auto size = static_cast<uint32_t>(message.size());
  for (std::string_view rest :
       {std::string_view(reinterpret_cast<const char*>(&size), sizeof size), message}) {
    while (!rest.empty()) {
      RETURN_IF_ERROR(WaitFor(POLLOUT));
      const ssize_t sent =
          send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0 && errno != EAGAIN && errno != EINTR) return Closed();
      if (sent > 0) rest.remove_prefix(sent);
    }
  }
  return absl::OkStatus();
}

absl::Status Channel::Read(char* bytes, size_t count) {
  for (size_t done = 0; done < count;) {
    RETURN_IF_ERROR(WaitFor(POLLIN));
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket_.get(), bytes + done, count - done, 0));
    if (got <= 0) return Closed();
    done += got;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Channel::Receive() {
  uint32_t size = 0;
  RETURN_IF_ERROR(Read(reinterpret_cast<char*>(&size), sizeof size));
  if (size > kMaxMessageBytes) return absl::ResourceExhaustedError("a message is too long");
  std::string message(size, '\0');
  RETURN_IF_ERROR(Read(message.data(), size));
  return message;
}

absl::StatusOr<Peer> Peer::Start(sandbox::Command command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot make a socket pair");
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  command.descriptors[0] = theirs.get();
  ASSIGN_OR_RETURN(sandbox::Process process, sandbox::Process::Start(command));
  return Peer{std::move(process), Channel(std::move(ours))};
}

}  // namespace scrutineer::analysis
