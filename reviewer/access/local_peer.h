#pragma once

#include "reviewer/access/address.h"
#include "reviewer/access/caller.h"

namespace scrutineer::access {

// Who is at `peer`, the far end of a TCP connection to `server` on loopback. The kernel says who
// owns that socket, so a client has nothing to prove and nothing to forge. Unauthenticated for
// anyone but the user who runs this program.
absl::StatusOr<Caller> AdmitOwnUser(const Address& peer, const Address& server);

}  // namespace scrutineer::access
