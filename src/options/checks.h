// The checks of options that a range cannot state. Each throws, naming its option.
#pragma once

#include "rollmark/config.h"

namespace rollmark {

void check_shard(const RunConfig& config);
void check_device(const RunConfig& config);
void check_template_variables(const RunConfig& config);
void check_servers(const RunConfig& config);
void check_max_body(const RunConfig& config);
void check_tool_parser(const RunConfig& config);
void check_prefill(const RunConfig& config);
void check_exploration(const RunConfig& config);
void check_max_n(const RunConfig& config);
void check_vote_confidence(const RunConfig& config);
void check_step_separator(const RunConfig& config);

}  // namespace rollmark
