#include "dynamic/execution/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstring>
#include <vector>

namespace scrutineer::dynamic {
namespace {

constexpr uint32_t kMaxFrameBytes = 16 << 20;
constexpr int kMaxDepth = 64;
constexpr auto kSpin = std::chrono::milliseconds(50);

// A few microseconds in which the core is left to its other hardware thread, which may be timed.
void YieldToSibling() {
#ifdef __x86_64__
  for (int pause = 0; pause < 64; ++pause) __builtin_ia32_pause();
#endif
}

bool IsShallow(const Json& root) {
  std::vector<std::pair<const Json*, int>> pending = {{&root, 0}};
  while (!pending.empty()) {
    const auto [value, depth] = pending.back();
    pending.pop_back();
    if (depth > kMaxDepth) return false;
    for (const Json& child : *value) {
      if (child.is_structured()) pending.emplace_back(&child, depth + 1);
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::pair<Channel, Descriptor>> Channel::Open() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot make a socket pair");
  }
  return std::pair(Channel(Descriptor(ends[0])), Descriptor(ends[1]));
}

bool Channel::IsOpen() const {
  pollfd socket{.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&socket, 1, 0) == 0;
}

absl::Status Channel::Await(short events, const Patience& patience) const {
  pollfd socket{.fd = socket_.get(), .events = events};
  return poll(&socket, 1, 100) > 0 ? absl::OkStatus() : patience();
}

absl::Status Channel::Send(std::string_view payload, const Patience& patience, int descriptor) {
  const auto length = static_cast<uint32_t>(payload.size());
  std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
  frame += payload;
  for (size_t sent = 0; sent < frame.size();) {
    iovec data{.iov_base = frame.data() + sent, .iov_len = frame.size() - sent};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptor)> control{};
    if (sent == 0 && descriptor >= 0) {
      message.msg_control = control.data();
      message.msg_controllen = control.size();
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(sizeof descriptor);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    const ssize_t count = sendmsg(socket_.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return absl::UnavailableError("the channel is closed");
    if (count > 0) sent += count;
    if (sent == frame.size()) break;
    RETURN_IF_ERROR(count > 0 ? patience() : Await(POLLOUT, patience));
  }
  return absl::OkStatus();
}

absl::Status Channel::Read(char* target, size_t bytes, const Patience& patience, bool spin) const {
  const auto spin_until = std::chrono::steady_clock::now() + (spin ? kSpin : kSpin.zero());
  while (bytes > 0) {
    const ssize_t count = recv(socket_.get(), target, bytes, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
      return absl::UnavailableError("the channel is closed");
    }
    if (count > 0) {
      target += count;
      bytes -= count;
      // A sender that trickles bytes must still run out of time.
      if (bytes > 0) RETURN_IF_ERROR(patience());
    } else if (std::chrono::steady_clock::now() >= spin_until) {
      RETURN_IF_ERROR(Await(POLLIN, patience));
    } else {
      YieldToSibling();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Channel::Receive(const Patience& patience, bool spin) {
  uint32_t length = 0;
  RETURN_IF_ERROR(Read(reinterpret_cast<char*>(&length), sizeof length, patience, spin));
  if (length > kMaxFrameBytes) return absl::DataLossError("a message of more than 16 MiB");
  std::string payload(length, '\0');
  RETURN_IF_ERROR(Read(payload.data(), length, patience, spin));
  return payload;
}

absl::StatusOr<Json> Channel::ReceiveJson(const Patience& patience) {
  ASSIGN_OR_RETURN(const std::string payload, Receive(patience));
  Json message = Json::parse(payload, nullptr, false);
  if (!message.is_object() || !IsShallow(message)) {
    return absl::DataLossError("a message that is not a plain JSON object");
  }
  return message;
}

}  // namespace scrutineer::dynamic
