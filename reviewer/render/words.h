#pragma once

#include <string>
#include <string_view>

#include "scrutineer/v1/review.pb.h"

namespace scrutineer::render {

// Users' text, made safe for one line of a terminal: control characters, those that reorder text
// and bytes that are not UTF-8 become visible escapes.
std::string Printable(std::string_view text);

// The same, keeping line breaks, and with `indent` before each line.
std::string PrintableLines(std::string_view text, std::string_view indent = "");

// "REJECTED", "STATIC_CLEAN"; "PENDING" for a review that has not finished.
std::string VerdictName(v1::Verdict verdict);

// "reject", "flag", "note"; "off" for none.
std::string ActionName(v1::Action action);

// "syntax error", "no device".
std::string CauseName(v1::FailureCause cause);

// "23.6 ms", "41.2 us".
std::string Duration(double milliseconds);

// "large: float32[4096, 512], int64[4096] -> float32[4096]". The default case is not named.
std::string DescribeShapes(const v1::CaseShapes& shapes);

}  // namespace scrutineer::render
