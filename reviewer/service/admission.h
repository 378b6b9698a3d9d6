#pragma once

#include <string>

#include "reviewer/access/caller.h"
#include "reviewer/store/store.h"
#include "rules/rule_set.h"

namespace scrutineer::reviewer {

// What the operator has chosen for requests that do not say.
struct Defaults {
  rules::RuleSet rules;
  // Unspecified leaves it to the queue, which wants a GPU once it has had one.
  v1::DeviceKind device = v1::DEVICE_KIND_UNSPECIFIED;
};

// Turns requests into what the store keeps, or refuses them. Thread-safe.
class Admission {
 public:
  Admission(store::Store& store, Defaults defaults)
      : store_(store), defaults_(std::move(defaults)) {}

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
  const Defaults defaults_;
};

// Covers all that a request asks for, but for how long it may take.
std::string HashRequest(v1::ReviewRequest request);

// InvalidArgument or OutOfRange, with the cause.
absl::Status CheckTask(const v1::Task& task);

}  // namespace scrutineer::reviewer
