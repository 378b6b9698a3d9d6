#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "support/status.h"

namespace scrutineer::cli {

// To standard output, at once, so that a pipe sees each result as it comes.
void Print(std::string_view text);
// To standard error, made safe for a terminal.
void PrintError(const absl::Status& status, const std::string& subject = "");
// Whether any result could not be written, as on a full disk.
bool OutputFailed();

// A terminal that takes escape codes.
bool IsTerminal(std::FILE* stream);
bool UseColor();

// Replaces the progress line on standard error, if that is a terminal. Empty clears it.
void ShowProgress(const std::string& text);

// From now on SIGINT and SIGTERM are counted, and only the third ends the program.
void CatchStopSignals();
int StopSignals();

}  // namespace scrutineer::cli
