// Strategies that follow a guide. Each gives from 1 to n rollouts, with the guide's scores and the
// tree. Any failure fails them all.
#pragma once

#include "strategy/task.h"

namespace rollmark {

RolloutGroup best_of_n(const Task& task);
RolloutGroup beam_search(const Task& task);
RolloutGroup dvts_search(const Task& task);

}  // namespace rollmark
