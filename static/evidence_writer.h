#pragma once

#include <string>
#include <string_view>

#include "scrutineer/v1/evidence.pb.h"
#include "static/checks/check.h"
#include "static/workspace.h"

namespace scrutineer::analysis {

// Puts what the analysis found in the API's terms.
class EvidenceWriter {
 public:
  explicit EvidenceWriter(Workspace& workspace) : workspace_(workspace) {}

  void AddFindings(std::string_view rule, const Reports& reports);
  void AddUsages(const Facts& facts);

  // Each ends the writing.
  v1::Evidence Finish(const Review& review);
  v1::Evidence Fail(const Fault& fault);
  v1::Evidence FailOnTask(const Fault& fault);

 private:
  // Empty for a place outside the submission.
  v1::Location LocationOf(Place place);
  void AddCheck(const std::string& name, v1::CheckStatus status, const std::string& detail,
                Place place = {});
  void AddDataFlowCheck(const Review& review);

  Workspace& workspace_;
  v1::Evidence evidence_;
};

}  // namespace scrutineer::analysis
