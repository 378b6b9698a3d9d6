#include "reviewer/access/local_peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <optional>

#include "support/descriptor.h"

namespace scrutineer::access {
namespace {

// As the peer's socket has it. Nothing for addresses that are not a pair in one family.
std::optional<inet_diag_req_v2> QueryFor(const Address& peer, const Address& server) {
  const bool version6 = peer.host.find(':') != std::string::npos;
  inet_diag_req_v2 query{.sdiag_family = static_cast<uint8_t>(version6 ? AF_INET6 : AF_INET),
                         .sdiag_protocol = IPPROTO_TCP,
                         .idiag_states = ~0U,
                         .id = {.idiag_sport = htons(peer.port),
                                .idiag_dport = htons(server.port),
                                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  if (inet_pton(query.sdiag_family, peer.host.c_str(), query.id.idiag_src) != 1)
    return std::nullopt;
  // Only "localhost" is no number, and a server there listens in both families.
  if (inet_pton(query.sdiag_family, server.host.c_str(), query.id.idiag_dst) != 1) {
    inet_pton(query.sdiag_family, version6 ? "::1" : "127.0.0.1", query.id.idiag_dst);
  }
  return query;
}

// Nothing if no process holds such a socket.
absl::StatusOr<std::optional<uid_t>> OwnerOf(const inet_diag_req_v2& query) {
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question,
              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
              .nlmsg_flags = NLM_F_REQUEST},
             query};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel.valid() || send(kernel.get(), &question, sizeof question, 0) < 0 ||
      recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) < 0) {
    return ErrnoError("this kernel does not say who is calling (sock_diag)");
  }
  // A socket that has been closed lingers without an inode, and shows as root's. Where there is
  // none, the kernel answers with a listener at that port.
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.body.idiag_inode == 0 ||
      answer.body.idiag_state == TCP_LISTEN) {
    return std::nullopt;
  }
  return answer.body.idiag_uid;
}

}  // namespace

absl::StatusOr<Caller> AdmitOwnUser(const Address& peer, const Address& server) {
  const std::optional<inet_diag_req_v2> query = QueryFor(peer, server);
  const absl::StatusOr<std::optional<uid_t>> owner =
      query ? OwnerOf(*query) : std::optional<uid_t>();
  if (owner.ok() && *owner == geteuid()) return LocalUser();
  return absl::UnauthenticatedError(
      (owner.ok() ? "this server admits only the user who runs it" : MessageOf(owner.status())) +
      ". Started with --tokens, it admits whoever has a token");
}

}  // namespace scrutineer::access
