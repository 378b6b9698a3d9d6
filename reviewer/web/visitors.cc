#include "reviewer/web/visitors.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "reviewer/access/local_peer.h"
#include "reviewer/access/secrets.h"
#include "support/hash.h"

namespace scrutineer::web {
namespace {

constexpr std::chrono::hours kSessionDuration{12};
constexpr size_t kSecretBytes = 32;

bool NamesLoopback(const std::string& host) {
  const bool has_port = host.find(':', host.rfind(']') + 1) != std::string::npos;
  const auto address = access::Address::Parse(has_port ? host : host + ":80");
  return address.ok() && address->IsLoopback();
}

std::string Cookie(const httplib::Request& request, const std::string& name) {
  const std::vector<std::string> cookies = absl::StrSplit(request.get_header_value("Cookie"), ';');
  for (const std::string& cookie : cookies) {
    const std::string pair(absl::StripAsciiWhitespace(cookie));
    if (pair.starts_with(name + "=")) return pair.substr(name.size() + 1);
  }
  return "";
}

}  // namespace

std::string Field(const httplib::Request& request, const char* name) {
  return request.has_file(name) ? request.get_file_value(name).content
                                : request.get_param_value(name);
}

Visitors::Visitors(access::TokenFile* tokens, store::Store& store, bool https)
    : tokens_(tokens),
      store_(store),
      https_(https),
      cookie_name_(https ? "__Host-scrutineer" : "scrutineer"),
      secret_(access::RandomHex(kSecretBytes)) {}

absl::Status Visitors::CheckOrigin(const httplib::Request& request) const {
  const std::string host = request.get_header_value("Host");
  if (tokens_ == nullptr && !NamesLoopback(host)) {
    return absl::PermissionDeniedError("a server without tokens answers only as localhost");
  }
  if (request.method != "POST") return absl::OkStatus();
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  const std::string origin = request.get_header_value("Origin");
  const bool ours = site.empty()
                        ? origin.empty() || origin == (https_ ? "https://" : "http://") + host
                        : site == "same-origin";
  return ours ? absl::OkStatus() : absl::PermissionDeniedError("that form came from another site");
}

absl::StatusOr<access::Caller> Visitors::ResumeSession(const std::string& session) const {
  const absl::StatusOr<std::string> token =
      session.empty() ? absl::NotFoundError("") : store_.FindSession(Sha256(session));
  if (absl::IsNotFound(token.status())) {
    return absl::UnauthenticatedError("sign in with your token");
  }
  return token.ok() ? tokens_->FindByHash(*token) : token.status();
}

absl::StatusOr<Visitor> Visitors::Recognise(const httplib::Request& request) const {
  if (tokens_ == nullptr) {
    ASSIGN_OR_RETURN(access::Caller owner,
                     access::AdmitOwnUser({request.remote_addr, request.remote_port},
                                          {request.local_addr, request.local_port}));
    return Visitor{std::move(owner), secret_};
  }
  const bool bearer = request.has_header("Authorization");
  const std::string proof =
      bearer ? request.get_header_value("Authorization") : Cookie(request, cookie_name_);
  ASSIGN_OR_RETURN(access::Caller caller,
                   bearer ? tokens_->Authenticate(proof) : ResumeSession(proof));
  return Visitor{std::move(caller), access::Sign(proof, "form key")};
}

absl::StatusOr<Visitor> Visitors::Identify(const httplib::Request& request) const {
  ASSIGN_OR_RETURN(Visitor visitor, Recognise(request));
  if (request.method == "POST" &&
      !access::SameSecret(Field(request, "form_key"), visitor.form_key)) {
    return absl::PermissionDeniedError("that form is out of date; load its page again");
  }
  return visitor;
}

void Visitors::SetSession(const std::string& session, std::chrono::seconds duration,
                          httplib::Response& response) const {
  response.set_header(
      "Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", cookie_name_,
                                session, duration.count(), https_ ? "; Secure" : ""));
}

absl::Status Visitors::SignIn(const std::string& token, httplib::Response& response) const {
  if (tokens_ == nullptr) return absl::OkStatus();
  const std::string hash = Sha256(std::string(absl::StripAsciiWhitespace(token)));
  RETURN_IF_ERROR(tokens_->FindByHash(hash).status());
  const std::string session = access::RandomHex(kSecretBytes);
  RETURN_IF_ERROR(store_.StartSession(Sha256(session), hash, kSessionDuration));
  SetSession(session, kSessionDuration, response);
  return absl::OkStatus();
}

absl::Status Visitors::SignOut(const httplib::Request& request, httplib::Response& response) const {
  RETURN_IF_ERROR(store_.EndSession(Sha256(Cookie(request, cookie_name_))));
  SetSession("", {}, response);
  return absl::OkStatus();
}

}  // namespace scrutineer::web
