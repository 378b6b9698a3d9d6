#include "reviewer/web/pages.h"

#include <absl/strings/numbers.h>

#include "reviewer/render/words.h"
#include "reviewer/web/views.h"
#include "rules/catalogue.h"
#include "rules/spelling.h"
#include "support/text.h"

namespace scrutineer::web {
namespace {

using access::Permission;

constexpr int kSeeOther = 303;
constexpr const char* kReviewPath = "/reviews/([0-9a-f]{1,64})";

int HttpStatusOf(const absl::Status& status) {
  static const std::map<absl::StatusCode, int> codes = {
      {absl::StatusCode::kInvalidArgument, 400},    {absl::StatusCode::kUnauthenticated, 401},
      {absl::StatusCode::kPermissionDenied, 403},   {absl::StatusCode::kNotFound, 404},
      {absl::StatusCode::kFailedPrecondition, 409}, {absl::StatusCode::kAborted, 409},
      {absl::StatusCode::kUnavailable, 503},        {absl::StatusCode::kResourceExhausted, 507}};
  const auto found = codes.find(status.code());
  return found == codes.end() ? 500 : found->second;
}

// Through a provider, which the library does not compress: its Brotli takes seconds on a long page.
void Send(httplib::Response& response, std::string body, const std::string& type) {
  if (body.empty()) return;
  const size_t size = body.size();
  response.set_content_provider(
      size, type + "; charset=utf-8",
      [body = std::move(body)](size_t offset, size_t length, httplib::DataSink& sink) {
        return offset < body.size() &&
               sink.write(body.data() + offset, std::min(length, body.size() - offset));
      });
}

std::string Text(const httplib::Request& request, const char* name) {
  return ValidUtf8(Field(request, name));
}

View Options(const std::vector<std::string>& values, const std::string& chosen) {
  View options = View::array();
  for (const std::string& value : values) {
    options.push_back({{"value", value}, {"chosen", value == chosen}});
  }
  return options;
}

// An address that was typed or has aged must not look like an answer to its question.
absl::Status CheckChoice(const char* kind, const std::string& chosen,
                         const std::vector<std::string>& values) {
  if (chosen.empty() || std::ranges::count(values, chosen) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(rules::UnknownWordMessage(kind, chosen, values));
}

}  // namespace

void Pages::AddTo(httplib::Server& server) {
  const std::string review = kReviewPath;
  server.Get("/", Guarded(&Pages::Queue));
  server.Get("/reviews", Guarded(&Pages::Search));
  server.Get(review, Guarded(&Pages::Review));
  server.Get(review + "/files/([0-9]{1,3})", Guarded(&Pages::Source));
  server.Post(review + "/resolve", Guarded(&Pages::Resolve));
  server.Post("/sign-in", Guarded(&Pages::SignIn, false));
  server.Post("/sign-out", Guarded(&Pages::SignOut));
  server.Get("/metrics", Guarded(&Pages::Metrics));
  server.Get("/style\\.css", Guarded(&Pages::Style, false));
  server.Get(".{0,200}", Guarded(&Pages::Missing));
}

httplib::Server::Handler Pages::Guarded(Page page, bool needs_visitor) {
  return [=, this](const httplib::Request& request, httplib::Response& response) {
    Visit visit{request, response};
    const absl::Status status = [&]() -> absl::Status {
      RETURN_IF_ERROR(visitors_.CheckOrigin(request));
      if (needs_visitor) {
        ASSIGN_OR_RETURN(visit.visitor, visitors_.Identify(request));
      }
      return (this->*page)(visit);
    }();
    if (status.ok()) return;
    response.status = HttpStatusOf(status);
    const bool stranger = absl::IsUnauthenticated(status) && visitors_.need_tokens();
    if (stranger) response.set_header("WWW-Authenticate", "Bearer");
    Show(visit, stranger ? "login.html" : "error.html",
         {{"title", stranger ? "Sign in" : "That did not work"},
          {"message", render::Printable(MessageOf(status))},
          {"refused", request.path == "/sign-in"},
          {"next", ValidUtf8(request.method == "GET" ? request.path : Field(request, "next"))}});
  };
}

void Pages::Show(Visit& visit, const std::string& page, View view) const {
  const access::Caller& caller = visit.visitor.caller;
  view["form_key"] = visit.visitor.form_key;
  if (visitors_.need_tokens() && !caller.name.empty()) {
    view["user"] = {{"name", render::Printable(caller.name)},
                    {"role", access::NameOf(caller.role)}};
  }
  Send(visit.response, templates_.Render(page, view), "text/html");
}

absl::Status Pages::Queue(Visit& visit) {
  v1::ReviewFilter filter;
  filter.set_verdict(v1::VERDICT_FLAGGED);
  filter.set_resolved(false);
  return List(visit, filter, {{"title", "Waiting for a decision"}, {"queue", true}});
}

absl::Status Pages::Search(Visit& visit) {
  const httplib::Request& request = visit.request;
  v1::ReviewFilter filter;
  std::vector<std::string> verdicts;
  for (int number = v1::VERDICT_ACCEPTED; number <= v1::Verdict_MAX; ++number) {
    verdicts.push_back(render::VerdictName(static_cast<v1::Verdict>(number)));
    if (verdicts.back() == Field(request, "verdict"))
      filter.set_verdict(static_cast<v1::Verdict>(number));
  }
  std::vector<std::string> rule_ids;
  for (const rules::Rule& rule : rules::Catalogue()) rule_ids.push_back(rule.id);
  filter.set_rule_id(Text(request, "rule"));
  filter.set_task_name(Text(request, "task"));
  filter.set_author(Text(request, "author"));
  const std::string standing = Field(request, "standing");
  const std::vector<std::string> standings = {"open", "resolved"};
  RETURN_IF_ERROR(CheckChoice("verdict", Text(request, "verdict"), verdicts));
  RETURN_IF_ERROR(CheckChoice("rule", filter.rule_id(), rule_ids));
  RETURN_IF_ERROR(CheckChoice("standing", standing, standings));
  if (!standing.empty()) filter.set_resolved(standing == "resolved");
  return List(visit, filter,
              {{"title", "All reviews"},
               {"search",
                {{"verdicts", Options(verdicts, Field(request, "verdict"))},
                 {"rule_ids", Options(rule_ids, filter.rule_id())},
                 {"standings", Options(standings, standing)},
                 {"task", filter.task_name()},
                 {"author", filter.author()}}}});
}

absl::Status Pages::List(Visit& visit, const v1::ReviewFilter& filter, View view) {
  v1::ListReviewsRequest request;
  *request.mutable_filter() = filter;
  request.set_page_token(Text(visit.request, "page"));
  ASSIGN_OR_RETURN(const v1::ListReviewsResponse page,
                   coordinator_.List(visit.visitor.caller, request));
  view["any"] = !page.reviews().empty();
  for (const v1::Review& review : page.reviews()) view["reviews"].push_back(SummaryView(review));
  if (!page.next_page_token().empty()) {
    View& fields = view["older"]["fields"];
    fields.push_back({{"name", "page"}, {"value", page.next_page_token()}});
    for (const char* name : {"verdict", "rule", "task", "author", "standing"}) {
      fields.push_back({{"name", name}, {"value", Text(visit.request, name)}});
    }
  }
  Show(visit, "list.html", std::move(view));
  return absl::OkStatus();
}

absl::Status Pages::Review(Visit& visit) {
  const access::Caller& caller = visit.visitor.caller;
  v1::GetReviewRequest request;
  request.set_id(visit.request.matches[1].str());
  ASSIGN_OR_RETURN(const v1::Review review, coordinator_.Get(caller, request));
  v1::GetSubmissionRequest code;
  code.set_id(review.id());
  ASSIGN_OR_RETURN(const v1::Submission submission, coordinator_.GetSubmission(caller, code));
  View view = ReviewView(review, submission);
  view["title"] = view["file"];
  view["may_resolve"] = caller.May(Permission::kResolve) && review.state() == v1::REVIEW_STATE_DONE;
  Show(visit, "review.html", std::move(view));
  return absl::OkStatus();
}

absl::Status Pages::Source(Visit& visit) {
  v1::GetSubmissionRequest request;
  request.set_id(visit.request.matches[1].str());
  ASSIGN_OR_RETURN(const v1::Submission code,
                   coordinator_.GetSubmission(visit.visitor.caller, request));
  const int index = std::stoi(visit.request.matches[2].str());
  if (index >= code.files_size()) return absl::NotFoundError("the submission has no such file");
  Send(visit.response, code.files(index).content(), "text/plain");
  return absl::OkStatus();
}

absl::Status Pages::Resolve(Visit& visit) {
  v1::ResolveReviewRequest request;
  request.set_id(visit.request.matches[1].str());
  request.set_reason(Text(visit.request, "reason"));
  const std::string decision = Field(visit.request, "decision");
  if (decision == "accept") request.set_decision(v1::DECISION_ACCEPT);
  if (decision == "reject") request.set_decision(v1::DECISION_REJECT);
  int judgement = 0;
  if (absl::SimpleAtoi(Field(visit.request, "judgement"), &judgement))
    request.set_judgement(judgement);
  RETURN_IF_ERROR(coordinator_.Resolve(visit.visitor.caller, request).status());
  visit.response.set_redirect("/reviews/" + request.id(), kSeeOther);
  return absl::OkStatus();
}

absl::Status Pages::SignIn(Visit& visit) {
  RETURN_IF_ERROR(visitors_.SignIn(Field(visit.request, "token"), visit.response));
  const std::string next = Field(visit.request, "next");
  visit.response.set_redirect(std::regex_match(next, std::regex(kReviewPath)) ? next : "/",
                              kSeeOther);
  return absl::OkStatus();
}

absl::Status Pages::SignOut(Visit& visit) {
  RETURN_IF_ERROR(visitors_.SignOut(visit.request, visit.response));
  visit.response.set_redirect("/", kSeeOther);
  return absl::OkStatus();
}

absl::Status Pages::Metrics(Visit& visit) {
  RETURN_IF_ERROR(visit.visitor.caller.Require(Permission::kReadAll, "read the metrics"));
  Send(visit.response, metrics_.Text(), "text/plain; version=0.0.4");
  return absl::OkStatus();
}

absl::Status Pages::Missing(Visit&) { return absl::NotFoundError("there is no such page"); }

absl::Status Pages::Style(Visit& visit) {
  Send(visit.response, templates_.style(), "text/css");
  return absl::OkStatus();
}

}  // namespace scrutineer::web
