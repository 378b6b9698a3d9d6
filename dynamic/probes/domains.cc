#include "dynamic/probes/domains.h"

#include "dynamic/task/perturbation.h"
#include "support/failure.h"

namespace scrutineer::dynamic {

void DescribeDomains(const TaskFacts& facts, v1::CaseShapes& shapes) {
  const auto add = [&](const std::string& subject, Domain kind, bool declared,
                       const std::string& remark) -> v1::Domain& {
    v1::SubjectDomain& row = *shapes.add_domains();
    row.set_subject(BoundedText(subject, 200));
    row.set_declared(declared);
    row.set_remark(remark);
    // The two enumerations have one order.
    row.mutable_domain()->set_kind(static_cast<v1::DomainKind>(kind));
    return *row.mutable_domain();
  };
  for (int index = 0; index < std::ssize(facts.inputs); ++index) {
    const InputFacts& input = facts.inputs[index];
    add(input.name.empty() ? SubjectOf(facts, index) : input.name, input.kept,
        input.domain != Domain::kInferred, input.remark)
        .mutable_fixed_rows()
        ->Assign(input.fixed_rows.begin(), input.fixed_rows.end());
  }
  for (const InitialTensor& weight : facts.weights) {
    add(weight.holders.front(), Domain::kAny, false,
        weight.guessed ? "a buffer, which may be meant as a constant" : "");
  }
  for (const protocol::HeldTensor& tensor : facts.other_tensors) {
    const bool declared = tensor.origin == protocol::Origin::kDeclared;
    const bool fixed = declared || tensor.origin == protocol::Origin::kComputed;
    add(tensor.name, fixed ? Domain::kConstant : Domain::kAny, declared,
        fixed ? "" : "only drawn again");
  }
}

}  // namespace scrutineer::dynamic
