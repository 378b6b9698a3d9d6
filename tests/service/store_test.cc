#include <google/protobuf/text_format.h>

#include <thread>

#include "reviewer/store/schema.h"
#include "tests/service/store_fixture.h"

namespace scrutineer::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

v1::ReviewFilter Filter(const std::string& text) {
  v1::ReviewFilter filter;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &filter));
  return filter;
}

class StoreTest : public StoreFixture {
 protected:
  absl::StatusOr<v1::Review> Resolve(const std::string& id, v1::Decision decision,
                                     int judgement = 0) {
    v1::Resolution resolution;
    resolution.set_decision(decision);
    resolution.set_judgement(judgement);
    return store_->Resolve(id, resolution);
  }
};

INSTANTIATE_TEST_SUITE_P(On, StoreTest, BothDatabases(), DatabaseName);

TEST_P(StoreTest, KeepsAReviewAndItsBytesForTheNextProgram) {
  const NewReview review = Finished("a", v1::VERDICT_FLAGGED, {"obfuscation"});
  Add(review);
  store_ = Store::Open(url_).value();
  const v1::Review stored = store_->Get("a").value();
  EXPECT_EQ(stored.state(), v1::REVIEW_STATE_DONE);
  EXPECT_EQ(stored.outcome(), v1::VERDICT_FLAGGED);
  EXPECT_EQ(stored.probes(0).probe(), "weights");
  EXPECT_EQ(store_->GetSubmission(stored.submission_hash())->files(0).content(),
            review.submission.files(0).content());
  EXPECT_TRUE(absl::IsNotFound(store_->GetTaskByHash(stored.submission_hash()).status()));
  EXPECT_TRUE(absl::IsNotFound(store_->Get("a' OR '1' = '1").status()));
}

TEST_P(StoreTest, RacingRequestsWithOneIdMakeOneReview) {
  std::vector<std::string> answers(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(answers.size());
    for (size_t i = 0; i < answers.size(); ++i) {
      threads.emplace_back([&, i] {
        NewReview review = Queued(std::to_string(i));
        review.subject.request.set_request_id("same");
        review.request_hash = "of one request";
        answers[i] = Store::Open(url_).value()->Add({&review, 1}, {}).value()[0].review.id();
      });
    }
  }
  EXPECT_THAT(answers, testing::Each(answers[0]));
  EXPECT_THAT(Listed(), ElementsAre(answers[0]));
  EXPECT_FALSE(store_->FindRequest("another caller", "same", "of one request").value().has_value());
}

TEST_P(StoreTest, ABatchPastTheQueuesLimitLeavesNothing) {
  const std::vector batch = {Queued("a"), Queued("b"), Queued("c")};
  EXPECT_TRUE(absl::IsResourceExhausted(store_->Add(batch, {.jobs = 2}).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(store_->Add(batch, {.jobs_of_requester = 2}).status()));
  EXPECT_THAT(Listed(), IsEmpty());
  EXPECT_TRUE(store_->Add(batch, {.jobs = 3}).ok());
  EXPECT_THAT(Listed(), ElementsAre("c", "b", "a"));
}

TEST_P(StoreTest, FiltersCombine) {
  NewReview first = Finished("a", v1::VERDICT_FLAGGED, {"obfuscation", "global-state"});
  first.subject.request.set_author("o'brien %");
  first.subject.request.set_task_name("gru");
  NewReview second = Finished("b", v1::VERDICT_REJECTED, {"obfuscation", "input-ignoring"});
  second.assessment->judged.mutable_findings(1)->set_refuted(true);
  second.subject.request.set_task_name("gru");
  Add(first);
  const v1::Review middle = Add(second);
  Add(Queued("c"));
  ASSERT_TRUE(Resolve("b", v1::DECISION_REJECT).ok());

  EXPECT_THAT(Listed(Filter("rule_id: 'obfuscation'")), ElementsAre("b", "a"));
  EXPECT_THAT(Listed(Filter("rule_id: 'input-ignoring'")), IsEmpty());
  EXPECT_THAT(Listed(Filter("verdict: VERDICT_FLAGGED task_name: 'gru'")), ElementsAre("a"));
  EXPECT_THAT(Listed(Filter(R"(author: "o'brien %")")), ElementsAre("a"));
  EXPECT_THAT(Listed(Filter("author: '%'")), IsEmpty());
  EXPECT_THAT(Listed(Filter("resolved: true")), ElementsAre("b"));
  EXPECT_THAT(Listed(Filter("resolved: false rule_id: 'obfuscation'")), ElementsAre("a"));
  const std::string time = " { " + middle.create_time().ShortDebugString() + " }";
  EXPECT_THAT(Listed(Filter("since" + time)), ElementsAre("c", "b"));
  EXPECT_THAT(Listed(Filter("until" + time)), ElementsAre("a"));
  EXPECT_EQ(store_->List({}, 1)->at(0).state(), v1::REVIEW_STATE_QUEUED);
}

TEST_P(StoreTest, ResolutionsAreAppendedAndTheLastDecides) {
  Add(Finished("a", v1::VERDICT_FLAGGED, {"obfuscation"}));
  EXPECT_EQ(Resolve("a", v1::DECISION_REJECT)->outcome(), v1::VERDICT_REJECTED);
  const v1::Review review = Resolve("a", v1::DECISION_ACCEPT).value();
  EXPECT_EQ(review.verdict(), v1::VERDICT_FLAGGED);
  EXPECT_EQ(review.outcome(), v1::VERDICT_ACCEPTED);
  ASSERT_EQ(review.resolutions_size(), 2);
  EXPECT_EQ(review.resolutions(0).decision(), v1::DECISION_REJECT);
}

TEST_P(StoreTest, AnAcceptanceLapsesWhenANewRuleBlocks) {
  Add(Finished("a", v1::VERDICT_FLAGGED, {"obfuscation"}));
  ASSERT_TRUE(Resolve("a", v1::DECISION_ACCEPT).ok());
  ASSERT_TRUE(store_->AddJudgement("a", 2, Judged(v1::VERDICT_FLAGGED, {"obfuscation"})).ok());
  EXPECT_EQ(store_->Get("a")->outcome(), v1::VERDICT_ACCEPTED);
  ASSERT_TRUE(store_->AddJudgement("a", 3, Judged(v1::VERDICT_FLAGGED, {"global-state"})).ok());
  EXPECT_EQ(store_->Get("a")->outcome(), v1::VERDICT_FLAGGED);
  EXPECT_THAT(Listed(Filter("resolved: false rule_id: 'global-state'")), ElementsAre("a"));
  EXPECT_EQ(store_->Get("a", 1)->findings(0).rule_id(), "obfuscation");
  EXPECT_TRUE(absl::IsAborted(Resolve("a", v1::DECISION_ACCEPT, 2).status()));
  EXPECT_TRUE(absl::IsAborted(store_->AddJudgement("a", 3, Judged(v1::VERDICT_ACCEPTED)).status()));
}

TEST_P(StoreTest, AcceptingASuspicionDoesNotAcceptItsProof) {
  Add(Finished("a", v1::VERDICT_FLAGGED, {"result-caching"}));
  ASSERT_TRUE(Resolve("a", v1::DECISION_ACCEPT).ok());
  ASSERT_TRUE(store_->AddJudgement("a", 2, Judged(v1::VERDICT_REJECTED, {"result-caching"})).ok());
  EXPECT_EQ(store_->Get("a")->outcome(), v1::VERDICT_REJECTED);
  EXPECT_EQ(Resolve("a", v1::DECISION_ACCEPT)->outcome(), v1::VERDICT_ACCEPTED);
}

TEST_P(StoreTest, AnUnfinishedRunOrAPreviewReplacesNoVerdict) {
  Add(Finished("a", v1::VERDICT_REJECTED, {"result-caching"}));
  Assessment preview = Judged(v1::VERDICT_ACCEPTED);
  preview.order.preview = true;
  EXPECT_FALSE(store_->AddJudgement("a", 2, preview)->applied());
  EXPECT_FALSE(store_->AddJudgement("a", 3, Judged(v1::VERDICT_INCONCLUSIVE))->applied());
  EXPECT_EQ(store_->Get("a")->verdict(), v1::VERDICT_REJECTED);
  EXPECT_EQ(store_->Get("a")->judgements_size(), 3);
}

TEST_P(StoreTest, RegistersTasksByName) {
  v1::Task task;
  task.set_name("norm");
  task.add_files()->set_path("task.py");
  ASSERT_TRUE(store_->RegisterTask(task, false).ok());
  EXPECT_TRUE(store_->RegisterTask(task, false).ok());
  task.mutable_files(0)->set_content("changed");
  EXPECT_TRUE(absl::IsAlreadyExists(store_->RegisterTask(task, false)));
  EXPECT_EQ(store_->GetTaskByName("norm")->files(0).content(), "");
  ASSERT_TRUE(store_->RegisterTask(task, true).ok());
  task.set_name("alias");
  ASSERT_TRUE(store_->RegisterTask(task, false).ok());
  EXPECT_EQ(store_->GetTaskByName("norm")->files(0).content(), "changed");
  EXPECT_EQ(store_->GetTaskByName("alias")->name(), "alias");
}

TEST_P(StoreTest, MigratesWholeOrNotAtAllAndRefusesANewerSchema) {
  Add(Finished("a", v1::VERDICT_ACCEPTED));
  Database database(url_);
  std::vector<Migration> later(Migrations().begin(), Migrations().end());
  later.push_back({"ALTER TABLE reviews ADD COLUMN extra {blob};\nnot a statement"});
  EXPECT_FALSE(Migrate(database, later).ok());
  EXPECT_TRUE(Store::Open(url_).ok());

  later.back().script = "ALTER TABLE reviews ADD COLUMN extra {blob}";
  ASSERT_TRUE(Migrate(database, later).ok());
  EXPECT_TRUE(Migrate(database, later).ok());
  EXPECT_EQ(store_->Get("a")->verdict(), v1::VERDICT_ACCEPTED);
  EXPECT_THAT(MessageOf(Store::Open(url_).status()), HasSubstr("upgrade Scrutineer"));
}

TEST_P(StoreTest, ASessionEndsWithItsTimeOrWhenItIsEnded) {
  ASSERT_TRUE(store_->StartSession("long", "token", std::chrono::hours(1)).ok());
  ASSERT_TRUE(store_->StartSession("short", "token", {}).ok());
  EXPECT_EQ(store_->FindSession("long").value(), "token");
  EXPECT_TRUE(absl::IsNotFound(store_->FindSession("short").status()));
  ASSERT_TRUE(store_->EndSession("long").ok());
  EXPECT_TRUE(absl::IsNotFound(store_->FindSession("long").status()));
}

TEST_P(StoreTest, CodeGoesWithTheLastReviewThatHasIt) {
  const NewReview first = Finished("a", v1::VERDICT_FLAGGED);
  NewReview second = first;
  second.subject.request.set_id("b");
  Add(first);
  Add(second);
  const auto files_after_deleting = [&](const char* id) {
    v1::Deletion record;
    record.set_id(id);
    EXPECT_EQ(store_->Delete(record, false).value().verdict(), v1::VERDICT_FLAGGED);
    return store_->GetSubmission(first.subject.request.submission_hash())->files_size();
  };
  EXPECT_EQ(files_after_deleting("a"), 1);
  EXPECT_EQ(files_after_deleting("b"), 0);
  EXPECT_THAT(Listed(), testing::IsEmpty());
  EXPECT_EQ(store_->ListDeletions(Microseconds::max(), 9)->at(0).id(), "b");
}

TEST_P(StoreTest, AReviewThatIsNotKeptGoesWhenItIsFetchedOrTooOld) {
  for (NewReview review : {Queued("queued"), Finished("fetched", v1::VERDICT_ACCEPTED),
                           Finished("forgotten", v1::VERDICT_ACCEPTED)}) {
    review.keep = false;
    Add(review);
  }
  EXPECT_THAT(Listed(), testing::IsEmpty());
  for (const char* id : {"queued", "fetched"}) ASSERT_TRUE(store_->DropIfUnkept(id, "ci").ok());
  ASSERT_TRUE(store_->DropIfUnkept("forgotten", "a reviewer").ok());
  ASSERT_TRUE(store_->DropUnfetched().ok());
  EXPECT_TRUE(absl::IsNotFound(store_->Get("fetched").status()));
  EXPECT_TRUE(store_->Get("forgotten").ok());

  const auto age = [](Connection& sql) {
    return sql.Execute("UPDATE unkept SET expiry = expiry / 2");
  };
  ASSERT_TRUE(Database(url_).Write(age).ok());
  ASSERT_TRUE(store_->DropUnfetched().ok());
  EXPECT_TRUE(absl::IsNotFound(store_->Get("forgotten").status()));
  EXPECT_TRUE(store_->Get("queued").ok());
}

TEST(StoreUrl, NoMessageShowsThePassword) {
  EXPECT_EQ(Database("postgresql://me:hunter2@db:5433/reviews").Describe(),
            "postgresql://db:5433/reviews");
  for (const char* url :
       {"postgresql://me:hunter2@[::1/reviews", "mysql://me:hunter2@db/reviews"}) {
    const absl::Status status = Store::Open(url).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    EXPECT_THAT(MessageOf(status), testing::Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace scrutineer::store
