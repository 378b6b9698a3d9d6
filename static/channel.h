#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "sandbox/process.h"

namespace scrutineer::analysis {

// Messages over a stream socket, each after its length in four bytes of the machine's order.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // Each fails with Unavailable once the other end is closed, or DeadlineExceeded or Cancelled.
  absl::Status Send(std::string_view message);
  absl::StatusOr<std::string> Receive();

  // Applies to later calls. Without it they wait for as long as it takes.
  void Limit(sandbox::Clock::time_point deadline, std::stop_token stop);

 private:
  absl::Status WaitFor(short events);
  absl::Status Read(char* bytes, size_t count);

  Descriptor socket_;
  sandbox::Clock::time_point deadline_ = sandbox::Clock::time_point::max();
  std::stop_token stop_;
};

// A child that has the other end of the channel as its standard input.
struct Peer {
  static absl::StatusOr<Peer> Start(sandbox::Command command);

  sandbox::Process process;
  Channel channel;
};

}  // namespace scrutineer::analysis
