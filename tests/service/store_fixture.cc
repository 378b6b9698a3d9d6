#include "tests/service/store_fixture.h"

#include "support/bundle.h"
#include "support/installation.h"

namespace scrutineer::store {

void StoreFixture::SetUp() {
  url_ = Path("a folder/reviews.db");
  if (GetParam() == "postgres") {
    url_ = EnvironmentVariable("SCRUTINEER_TEST_POSTGRES").value_or("");
    if (url_.empty()) GTEST_SKIP() << "run this program through tests/service/postgres.py";
    const auto sql = ConnectPostgres(url_).value();
    ASSERT_TRUE(sql->Execute("DROP SCHEMA public CASCADE").ok());
    ASSERT_TRUE(sql->Execute("CREATE SCHEMA public").ok());
  }
  store_ = Store::Open(url_).value();
}

NewReview StoreFixture::Queued(const std::string& id, v1::DeviceKind device) {
  NewReview review{.subject = {.device = device}, .order = {.requester = "ci", .seed = UINT64_MAX}};
  review.order.rules.set_name("open");
  v1::File& file = *review.submission.add_files();
  file.set_path("kernel.py");
  file.set_content(std::string("\0\xff\\x00'", 7) + id);
  v1::Review& request = review.subject.request;
  request.set_id(id);
  request.set_mode(v1::REVIEW_MODE_FULL);
  request.set_submission_hash(HashSubmission(review.submission));
  return review;
}

NewReview StoreFixture::Finished(const std::string& id, v1::Verdict verdict,
                                 const std::vector<std::string>& rules) {
  NewReview review = Queued(id);
  review.assessment = Judged(verdict, rules);
  return review;
}

Assessment StoreFixture::Judged(v1::Verdict verdict, const std::vector<std::string>& rules) {
  Assessment assessment{.waived = v1::VERDICT_ACCEPTED};
  assessment.order.rules.set_name("open");
  assessment.evidence.add_probes()->set_probe("weights");
  assessment.judged.set_verdict(verdict);
  assessment.summary.set_verdict(verdict);
  assessment.summary.set_ran(true);
  for (const std::string& rule : rules) {
    assessment.judged.add_findings()->set_rule_id(rule);
    assessment.summary.add_blocking_rule_ids(rule);
  }
  return assessment;
}

std::vector<std::string> StoreFixture::Listed(const v1::ReviewFilter& filter) {
  const std::vector<v1::Review> reviews = store_->List(filter, 1000).value();
  std::vector<std::string> ids;
  std::ranges::transform(reviews, std::back_inserter(ids), &v1::Review::id);
  return ids;
}

}  // namespace scrutineer::store
