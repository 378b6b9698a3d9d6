#pragma once

#include <httplib.h>

#include <chrono>
#include <string>

#include "reviewer/access/tokens.h"
#include "reviewer/store/store.h"

namespace scrutineer::web {

struct Visitor {
  access::Caller caller;
  // Proves that a form came from a page that this visitor was shown.
  std::string form_key;
};

// Who a request is from, and whether another site may have made it. Thread-safe.
class Visitors {
 public:
  // Without tokens it admits only the user who runs the server. Sessions are in the store, so
  // that they start and end on all of its servers at once.
  Visitors(access::TokenFile* tokens, store::Store& store, bool https);

  bool need_tokens() const { return tokens_ != nullptr; }

  // PermissionDenied for a post from another site, and for a name that was pointed at loopback.
  absl::Status CheckOrigin(const httplib::Request& request) const;
  // A post must also have the visitor's form key.
  absl::StatusOr<Visitor> Identify(const httplib::Request& request) const;

  absl::Status SignIn(const std::string& token, httplib::Response& response) const;
  absl::Status SignOut(const httplib::Request& request, httplib::Response& response) const;

 private:
  absl::StatusOr<Visitor> Recognise(const httplib::Request& request) const;
  absl::StatusOr<access::Caller> ResumeSession(const std::string& session) const;
  void SetSession(const std::string& session, std::chrono::seconds duration,
                  httplib::Response& response) const;

  access::TokenFile* const tokens_;
  store::Store& store_;
  const bool https_;
  const std::string cookie_name_;
  const std::string secret_;
};

// From the query or from a form, in either of its encodings.
std::string Field(const httplib::Request& request, const char* name);

}  // namespace scrutineer::web
