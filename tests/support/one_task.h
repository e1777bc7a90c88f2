#pragma once

#include <nlohmann/json.hpp>

#include "environment/kinds.h"
#include "policy/token_policy.h"
#include "strategy/task.h"

namespace rollmark {

/// A strategy's task, with all that it refers to.
struct OneTask {
  OneTask(RunConfig options, TokenPolicy::Setup setup, const Problem& problem)
      : config(std::move(options)),
        toolbox(config.tools, {}, config.environment),
        environment(make_environment(config, toolbox)),
        policy(std::move(setup)),
        task{config, policy, *environment, problem, columns, policy.setup().stop} {}

  RunConfig config;
  Toolbox toolbox;
  std::unique_ptr<Environment> environment;
  TokenPolicy policy;
  Json columns = Json::object();
  Task task;
};

}  // namespace rollmark
