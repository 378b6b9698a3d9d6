#include "dynamic/build/build_journal.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "support/failure.h"

namespace scrutineer::dynamic {

BuildJournal BuildJournal::Parse(const std::string& text) {
  BuildJournal journal;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('\t', 2));
    if (fields.size() == 2 && fields[0] == "fast") journal.fast_files.insert(fields[1]);
    if (fields.size() == 2 && fields[0] == "missing") journal.missing_headers.push_back(fields[1]);
    if (fields.size() == 3 && fields[0] == "failed") journal.errors.push_back(fields[2]);
    if (fields.size() == 3 && fields[0] == "stock") {
      journal.stock_files.insert(fmt::format("{} took the stock build: {}.", fields[1], fields[2]));
    }
  }
  return journal;
}

void BuildJournal::AddTo(v1::Evidence& evidence) const {
  if (fast_files.empty() && stock_files.empty()) return;
  v1::Check* check = evidence.add_checks();
  check->set_name("fast-build");
  check->set_stage(v1::STAGE_BUILD);
  check->set_status(stock_files.empty() ? v1::CHECK_STATUS_RAN : v1::CHECK_STATUS_PARTIAL);
  check->set_detail(BoundedText(fmt::format("{}", fmt::join(stock_files, " ")), 600));
}

}  // namespace scrutineer::dynamic
