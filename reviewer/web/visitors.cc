#include "reviewer/web/visitors.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <ctime>

#include "reviewer/access/address.h"
#include "reviewer/access/secrets.h"

namespace scrutineer::web {
namespace {

constexpr int64_t kSessionSeconds = int64_t{12} * 3600;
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

Visitors::Visitors(access::TokenFile* tokens, bool https)
    : tokens_(tokens),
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

absl::StatusOr<Visitor> Visitors::Recognise(const httplib::Request& request) const {
  if (tokens_ == nullptr) return Visitor{{"anonymous", access::Role::kAdmin}, secret_};
  const bool bearer = request.has_header("Authorization");
  const std::string proof =
      bearer ? request.get_header_value("Authorization") : Cookie(request, cookie_name_);
  ASSIGN_OR_RETURN(access::Caller caller, bearer
                                              ? tokens_->Authenticate(proof)
                                              : tokens_->ResumeSession(proof, std::time(nullptr)));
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

void Visitors::SetSession(const std::string& session, int64_t seconds,
                          httplib::Response& response) const {
  response.set_header(
      "Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}", cookie_name_,
                                session, seconds, https_ ? "; Secure" : ""));
}

absl::Status Visitors::SignIn(const std::string& token, httplib::Response& response) const {
  if (tokens_ == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string session,
                   tokens_->StartSession(std::string(absl::StripAsciiWhitespace(token)),
                                         std::time(nullptr) + kSessionSeconds));
  SetSession(session, kSessionSeconds, response);
  return absl::OkStatus();
}

void Visitors::SignOut(httplib::Response& response) const { SetSession("", 0, response); }

}  // namespace scrutineer::web
