#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "eval/marked_row.h"

namespace rollmark {

using Subsets = std::map<std::string, Sample>;

/// Its sections and `overall`. Null unless some subset has one of its names.
Json reward_bench_1(const Subsets& subsets);

/// Each subset's score and `overall`, their mean. For rows whose first response is a chosen one.
Json reward_bench_2(const Subsets& subsets);

}  // namespace rollmark
