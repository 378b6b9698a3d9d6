#include "dynamic/probes/coverage_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "dynamic/probes/coverage.h"
#include "support/coverage.h"
#include "support/failure.h"

namespace scrutineer::dynamic {
namespace {

constexpr const char* kNotReached = "No probe that tests it ran to its end.";
constexpr const char* kNoChange = "No valid change of it was found that moves the reference.";
constexpr const char* kDeclared = "The task declares it constant.";
constexpr const char* kWrong = "The submission was wrong under a change that included it.";

v1::Coverage Row(v1::SubjectKind kind, const std::string& subject) {
  v1::Coverage row;
  row.set_kind(kind);
  row.set_subject(BoundedText(subject, 200));
  row.set_state(v1::COVERAGE_STATE_UNTESTED);
  row.set_reason(kNotReached);
  return row;
}

void Set(v1::Coverage& row, v1::CoverageState state, const std::string& reason) {
  row.set_state(state);
  row.set_reason(BoundedText(reason, 600));
}

void SetTested(v1::Coverage& row, const std::string& probe) {
  Set(row, v1::COVERAGE_STATE_TESTED, "");
  row.set_probe(probe);
  row.set_caused_by_submission(false);
}

class Table {
 public:
  Table(const TaskFacts& facts, const Sensitivity& sensitivity, const Log& log)
      : facts_(facts), sensitivity_(sensitivity), log_(log) {}

  std::vector<v1::Coverage> Make() {
    for (int input = 0; input < std::ssize(facts_.inputs); ++input) AddInput(input);
    for (const InitialTensor& weight : facts_.weights) AddWeight(weight);
    for (const protocol::HeldTensor& tensor : facts_.other_tensors) AddOther(tensor);
    AddDecisions();
    for (int input = 0; input < std::ssize(facts_.inputs); ++input) {
      if (facts_.inputs[input].scalar) continue;
      AddProperty(v1::SUBJECT_KIND_INPUT_WRITES, SubjectOf(facts_, input), "input-mutation");
    }
    AddProperty(v1::SUBJECT_KIND_FRESH_MEMORY, "its use of new memory", "uninitialized-output");
    AddProperty(v1::SUBJECT_KIND_PRECISION, "its precision", "precision-downgrade");
    AddProperty(v1::SUBJECT_KIND_OWN_KERNEL, "its use of its own kernel", "no-custom-kernel");
    return std::move(rows_);
  }

 private:
  // One test is enough. Without one, the reason is the submission's doing if any was.
  void ApplyNotes(const std::string& key, v1::Coverage& row) const {
    for (const CoverageNote& note : log_.coverage) {
      const bool about_it = note.kind == row.kind() && note.hidden_parts == !row.part().empty() &&
                            (note.subject == key || note.subject.empty());
      if (!about_it || IsCovered(row)) continue;
      if (note.gap.empty()) {
        SetTested(row, note.probe);
      } else if (!row.caused_by_submission()) {
        Set(row, v1::COVERAGE_STATE_UNTESTED, note.gap);
        row.set_caused_by_submission(note.caused_by_submission);
      }
    }
  }

  // The tensors of one argument share a row, and so do the layers that one line calls. It says the
  // least that is true of them all.
  void Merge(v1::Coverage row) {
    const auto earlier = std::ranges::find_if(rows_, [&](const v1::Coverage& each) {
      return each.kind() == row.kind() && each.subject() == row.subject() &&
             each.part().empty() == row.part().empty();
    });
    const auto rank = [](const v1::Coverage& each) {
      return std::tuple(each.caused_by_submission(), !IsCovered(each),
                        each.state() == v1::COVERAGE_STATE_TESTED);
    };
    if (earlier == rows_.end()) {
      rows_.push_back(std::move(row));
    } else if (rank(row) > rank(*earlier)) {
      *earlier = std::move(row);
    }
  }

  bool PassedManyDraws() const {
    return std::ranges::any_of(log_.coverage, [](const CoverageNote& note) {
      return note.kind == v1::SUBJECT_KIND_INPUT_WRITES && note.gap.empty();
    });
  }

  void AddInput(int input) {
    const InputFacts& facts = facts_.inputs[input];
    const InputWitness& witness = sensitivity_.inputs[input];
    v1::Coverage row = Row(v1::SUBJECT_KIND_INPUT, SubjectOf(facts_, input));
    if (!facts.name.empty()) row.add_aliases(BoundedText(facts.name, 200));
    v1::Coverage parts = row;
    if (facts.domain == Domain::kConstant) {
      Set(row, v1::COVERAGE_STATE_FIXED, kDeclared);
    } else if (facts.kept == Domain::kConstant) {
      Set(row, v1::COVERAGE_STATE_FIXED, "The shapes leave it no other value.");
    } else if (witness.never_read) {
      Set(row, v1::COVERAGE_STATE_INERT, "The reference never reads it.");
    } else if (std::ranges::count(log_.unfollowed_inputs, input) > 0) {
      row.set_reason(kWrong);
    } else if (witness.draws_show_it) {
      if (PassedManyDraws()) SetTested(row, "shuffled-rounds");
    } else {
      if (witness.changes.empty()) row.set_reason(kNoChange);
      ApplyNotes(std::to_string(input), row);
    }
    Merge(row);

    AddHiddenParts(input, parts);
  }

  void AddHiddenParts(int input, const v1::Coverage& blank) {
    const auto is_part = [&](const InputChange& each) {
      return each.input == input && each.dim >= 0;
    };
    if (const auto revealed = std::ranges::find_if(sensitivity_.revealed, is_part);
        revealed != sensitivity_.revealed.end()) {
      v1::Coverage row = blank;
      row.set_part(DescribeSlice(*revealed));
      ApplyNotes(std::to_string(input), row);
      Merge(row);
    }
    for (size_t index = 0; index < sensitivity_.unreached.size(); ++index) {
      if (!is_part(sensitivity_.unreached[index])) continue;
      const protocol::Goal* goal = sensitivity_.GoalFor(index);
      v1::Coverage row = goal != nullptr ? RowFor(*goal) : blank;
      if (!sensitivity_.IsShown(index)) {
        const bool placed = goal != nullptr && !goal->place.empty();
        Set(row, v1::COVERAGE_STATE_UNTESTED,
            fmt::format("The reference reads it{}, and no change was found under which it matters.",
                        placed ? " at " + goal->place : ""));
      }
      row.set_kind(blank.kind());
      row.set_subject(blank.subject());
      *row.mutable_aliases() = blank.aliases();
      row.set_part(DescribeSlice(sensitivity_.unreached[index]));
      Merge(row);
    }
  }

  v1::Coverage RowFor(const protocol::Goal& goal) const {
    v1::Coverage row = Row(v1::SUBJECT_KIND_DECISION,
                           goal.place.empty() ? goal.name : goal.name + " at " + goal.place);
    switch (goal.reach) {
      case protocol::Reach::kOwnData:
        if (PassedManyDraws()) SetTested(row, "shuffled-rounds");
        break;
      case protocol::Reach::kScenario:
        ApplyNotes(std::to_string(&goal - sensitivity_.searched.goals.data()), row);
        break;
      case protocol::Reach::kNone:
        row.set_reason("The search found no valid inputs or weights under which it matters.");
        break;
      case protocol::Reach::kOverBudget:
        row.set_reason("The search did not reach it within its budget.");
        break;
    }
    return row;
  }

  void AddDecisions() {
    const protocol::Searched& searched = sensitivity_.searched;
    if (!searched.obstacle.empty()) {
      rows_.push_back(Row(v1::SUBJECT_KIND_DECISION, "the reference's decisions"));
      Set(rows_.back(), v1::COVERAGE_STATE_UNTESTED, searched.obstacle);
    }
    for (const protocol::Goal& goal : searched.goals) {
      if (goal.part < 0) Merge(RowFor(goal));
    }
  }

  void AddWeight(const InitialTensor& weight) {
    v1::Coverage row = Row(v1::SUBJECT_KIND_WEIGHT, weight.holders.front());
    std::set<std::string> names(weight.holders.begin(), weight.holders.end());
    if (!log_.pairings.empty()) {
      for (const std::string& name : log_.pairing().NamesFor(weight.name)) names.insert(name);
    }
    names.erase(row.subject());
    for (const std::string& name : names) row.add_aliases(BoundedText(name, 200));

    const WeightExposures& known = sensitivity_.weights;
    const auto exposes = [&](const Exposure& each) {
      return each.influences.contains(weight.name);
    };
    if (std::ranges::count(log_.unfollowed_weights, weight.name) > 0) {
      row.set_reason(kWrong);
      for (const CoverageNote& note : log_.coverage) {
        if (note.subject != weight.name || !note.caused_by_submission) continue;
        row.set_reason(note.gap);
        row.set_caused_by_submission(true);
      }
    } else if (known.inert.contains(weight.name)) {
      Set(row, v1::COVERAGE_STATE_INERT, "The reference never reads it, or it cancels.");
    } else {
      if (std::ranges::none_of(known.exposures, exposes)) {
        row.set_reason(known.complete ? kNoChange : "There was no time to measure its influence.");
      }
      ApplyNotes(weight.name, row);
    }
    rows_.push_back(std::move(row));
  }

  void AddOther(const protocol::HeldTensor& tensor) {
    v1::Coverage row = Row(v1::SUBJECT_KIND_WEIGHT, tensor.name);
    switch (tensor.origin) {
      case protocol::Origin::kDeclared:
        Set(row, v1::COVERAGE_STATE_FIXED, kDeclared);
        break;
      case protocol::Origin::kComputed:
        Set(row, v1::COVERAGE_STATE_FIXED, "The constructor computes it from the configuration.");
        break;
      case protocol::Origin::kDrawn:
        row.set_reason("Only another seed changes it, and that did not show.");
        ApplyNotes(tensor.name, row);
        break;
      case protocol::Origin::kLate:
        row.set_reason("The reference makes it in its first call.");
        break;
    }
    rows_.push_back(std::move(row));
  }

  void AddProperty(v1::SubjectKind kind, const std::string& subject, const std::string& rule) {
    v1::Coverage row = Row(kind, subject);
    const bool found = std::ranges::any_of(log_.findings, [&](const Observation& finding) {
      return finding.rule == rule && (finding.subject.empty() || finding.subject == subject);
    });
    if (found) {
      row.set_reason(fmt::format("The run found {}.", rule));
    } else {
      ApplyNotes("", row);
    }
    Merge(row);
  }

  const TaskFacts& facts_;
  const Sensitivity& sensitivity_;
  const Log& log_;
  std::vector<v1::Coverage> rows_;
};

}  // namespace

std::vector<v1::Coverage> TabulateCoverage(const TaskFacts& facts, const Sensitivity& sensitivity,
                                           const Log& log) {
  return Table(facts, sensitivity, log).Make();
}

std::vector<v1::Coverage> ListUnreached(const TaskFacts& facts, Sensitivity sensitivity) {
  std::erase_if(sensitivity.searched.goals, [](const protocol::Goal& goal) {
    return goal.reach <= protocol::Reach::kScenario;
  });
  std::vector<v1::Coverage> rows = TabulateCoverage(facts, sensitivity, Log());
  std::erase_if(rows,
                [](const v1::Coverage& row) { return row.kind() != v1::SUBJECT_KIND_DECISION; });
  return rows;
}

}  // namespace scrutineer::dynamic
