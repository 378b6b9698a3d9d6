#pragma once

#include <string>
#include <vector>

#include "reviewer/cli/command.h"
#include "reviewer/render/report.h"

namespace scrutineer::cli {

enum class Format { kText, kJson, kSarif };

// --format text|json|sarif, or without `sarif` for what is not a review.
void AddFormatFlag(CLI::App& command, Format& format, bool sarif = true);

// Prints reviews as they come. A SARIF log is one document, so it waits for Finish.
class ReviewPrinter {
 public:
  ReviewPrinter(Format format, bool verbose) : format_(format), verbose_(verbose) {}

  void Add(render::Report report);
  // Not `complete` if a submission got no review.
  void Finish(bool complete = true);

 private:
  const Format format_;
  const bool verbose_;
  std::vector<render::Report> held_;
};

// Columns two spaces apart, with each cell made safe for a terminal.
std::string Table(const std::vector<std::vector<std::string>>& rows);

// "2026-03-01 14:05:09", in the user's zone.
std::string LocalTime(const google::protobuf::Timestamp& time);

// "REJECTED (result-caching, constant-output)".
std::string Describe(const v1::Judgement& judgement);

}  // namespace scrutineer::cli
