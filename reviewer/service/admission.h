#pragma once

#include <string>

#include "reviewer/access/caller.h"
#include "reviewer/store/store.h"
#include "rules/rule_set.h"

namespace scrutineer::reviewer {

// Turns requests into what the store keeps, or refuses them. Thread-safe.
class Admission {
 public:
  Admission(store::Store& store, rules::RuleSet default_rules)
      : store_(store), default_rules_(std::move(default_rules)) {}

  // A mistake in the request is an error. One in the submission or task is a verdict: the result
  // then has its assessment.
  absl::StatusOr<store::NewReview> Admit(const access::Caller& caller,
                                         const v1::ReviewRequest& request) const;

  absl::StatusOr<rules::RuleSet> FindRules(const v1::RuleSetChoice& choice) const;
  // Built in, or registered.
  absl::StatusOr<v1::Task> FindTask(const std::string& name) const;

 private:
  absl::Status CheckTerms(const access::Caller& caller, const v1::ReviewRequest& request) const;
  absl::StatusOr<std::optional<v1::Task>> TaskOf(const v1::ReviewRequest& request) const;

  store::Store& store_;
  const rules::RuleSet default_rules_;
};

// InvalidArgument unless it is one short line of UTF-8.
absl::Status CheckLabel(std::string_view field, const std::string& text);

// InvalidArgument or OutOfRange, with the cause.
absl::Status CheckTask(const v1::Task& task);

}  // namespace scrutineer::reviewer
