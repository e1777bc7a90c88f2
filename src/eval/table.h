#pragma once

#include <map>
#include <string>

#include "base/json.h"

namespace rollmark {

/// Plain words for those keys of figures that need them.
const std::map<std::string, std::string>& figure_titles();

/// The key of the figure that says most about an evaluation's rewards.
std::string main_figure(const Json& report);

/// The main figures of an evaluation's JSON, with a column for each reward.
std::string eval_table(const Json& report);

}  // namespace rollmark
