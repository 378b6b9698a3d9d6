#include "static/static_stage.h"

namespace scrutineer::analysis {

class StaticStage::Analysers {};

StaticStage::StaticStage() = default;
StaticStage::~StaticStage() = default;

v1::Evidence StaticStage::Analyse(const v1::Submission&, const v1::Task*, const Observer&) {
  v1::Evidence evidence;
  evidence.mutable_failure()->set_cause(v1::FAILURE_CAUSE_INTERNAL);
  evidence.mutable_failure()->set_message("this build has no static stage");
  return evidence;
}

}  // namespace scrutineer::analysis
