#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scrutineer::rules {

// A user's word for a message: in quotes, escaped, and cut if it is long.
std::string Quoted(std::string_view word);

// `unknown action "rejct"; did you mean "reject"?`. If no choice is near, it lists a few choices.
std::string UnknownWordMessage(std::string_view kind, std::string_view word,
                               const std::vector<std::string>& choices);

}  // namespace scrutineer::rules
