#include "static/analyse.h"

#include "static/evidence_writer.h"
#include "static/flow/program.h"
#include "support/bundle.h"
#include "support/profile.h"

namespace scrutineer::analysis {
namespace {

std::optional<int> AddFiles(Workspace& workspace, Owner owner, const Files& files,
                            const std::string& entry_file) {
  for (const v1::File& file : files) workspace.Add(owner, file.path(), file.content());
  const v1::File* entry = FindFile(files, entry_file);
  return entry != nullptr ? workspace.Find(owner, entry->path()) : std::nullopt;
}

bool DeclaresNarrowType(const v1::TaskModel& model) {
  const auto narrow = [](const v1::Parameter& each) {
    return each.dtype().find("float") != std::string::npos && each.dtype() != "float32" &&
           each.dtype() != "float64";
  };
  return std::ranges::any_of(model.inputs(), narrow) ||
         std::ranges::any_of(model.outputs(), narrow);
}

}  // namespace

v1::Evidence Analyse(const v1::Submission& submission, const v1::Task* task, Parser& parser,
                     NativeReader read_native) {
  Workspace workspace(parser, std::move(read_native));
  EvidenceWriter writer(workspace);
  const std::optional<int> entry_file =
      AddFiles(workspace, Owner::kSubmission, submission.files(), submission.entry_file());
  if (!entry_file) return writer.Fail({Fault::kNoEntryPoint, "it has no entry file"});
  if (const auto parsed = workspace.Parse(*entry_file);
      const Fault* fault = std::get_if<Fault>(&parsed)) {
    return writer.Fail(*fault);
  }

  Program program;
  Facts reference;
  if (task != nullptr) {
    const v1::TaskProfile profile = WithDefaults(task->profile());
    program = {.task_file = AddFiles(workspace, Owner::kTask, task->files(), task->entry_file()),
               .model = ModelOf(*task),
               .training = profile.mode() == v1::MODEL_MODE_TRAINING,
               .wide_inputs =
                   profile.precision() == v1::PRECISION_FP32 && !DeclaresNarrowType(ModelOf(*task)),
               .may_load_weights = profile.weight_sharing() == v1::WEIGHT_SHARING_STATE_DICT,
               .fixed_sizes = task->cases().empty()};
    if (!program.task_file)
      return writer.FailOnTask({Fault::kNoEntryPoint, "it has no entry file"});
    if (const std::optional<Fault> fault = Follow(workspace, program, reference))
      return writer.FailOnTask(*fault);
    program.reference = &reference;
  }

  program.submission_file = entry_file;
  program.entry_point = submission.entry_point();
  program.destination_passing = submission.destination_passing();
  Facts facts;
  const std::optional<Fault> fault = Follow(workspace, program, facts);
  // Tampering that was seen before a fault still stands.
  if (fault) facts.outcomes.clear();
  const Review review{facts, program.reference, !program.wide_inputs};
  for (const Check& check : AllChecks()) writer.AddFindings(check.rule, check.run(review));
  writer.AddUsages(facts);
  return fault ? writer.Fail(*fault) : writer.Finish(review);
}

}  // namespace scrutineer::analysis
