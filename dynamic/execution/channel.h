#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "support/descriptor.h"
#include "support/status.h"

namespace scrutineer::dynamic {

using Json = nlohmann::json;

// Frames to and from a process that may be hostile: a 32-bit length, then that many bytes. It
// fails with Unavailable once the other end is closed, and with DataLoss for a bad frame.
class Channel {
 public:
  // Called while waiting, about ten times a second. An error ends the wait.
  using Patience = std::function<absl::Status()>;

  // The channel, and the end for the other process.
  static absl::StatusOr<std::pair<Channel, Descriptor>> Open();

  Channel() = default;

  // False once the other end has been closed.
  bool IsOpen() const;

  absl::Status Send(std::string_view payload, const Patience& patience, int descriptor = -1);
  // With `spin`, it first waits a few milliseconds without sleeping, to notice a reply sooner.
  absl::StatusOr<std::string> Receive(const Patience& patience, bool spin = false);
  // Always an object, and never deeply nested.
  absl::StatusOr<Json> ReceiveJson(const Patience& patience);

 private:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  absl::Status Await(short events, const Patience& patience) const;
  absl::Status Read(char* target, size_t bytes, const Patience& patience, bool spin) const;

  Descriptor socket_;
};

}  // namespace scrutineer::dynamic
