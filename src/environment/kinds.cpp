#include "environment/kinds.h"

#include <nlohmann/json.hpp>

#include "environment/tools/tool_session.h"
#include "io/tool_columns.h"

namespace rollmark {
namespace {

/// With no tools, it is the environment of one turn.
class ToolEnvironment final : public Environment {
 public:
  ToolEnvironment(const Toolbox& toolbox, int max_turns)
      : toolbox_(toolbox),
        traits_{.replies = !toolbox.tools().empty() || toolbox.has_environment(),
                .max_turns = max_turns,
                .responds = toolbox.has_environment()} {
    for (const Host& host : toolbox.hosts()) {
      traits_.state_keeper = host.name;
      if (!host.factory->can_copy()) traits_.fork_blocker = host.name;
    }
    for (const OfferedTool& tool : toolbox.tools()) {
      if (tool.host() || tool.tool()->is_stateless()) continue;
      traits_.state_keeper = traits_.fork_blocker = "the tool " + tool.name();
    }
  }

  EnvironmentTraits traits() const override { return traits_; }

  std::unique_ptr<Episode> begin(const Problem& problem, const Json& columns, int sample,
                                 const std::stop_token& stop) const override {
    auto session = std::make_unique<ToolSession>(toolbox_, stop);
    if (!traits_.replies) return session;
    session->open_hosts(columns);
    session->create(problem.id, sample, tools_kwargs_of(columns));
    return session;
  }

 private:
  const Toolbox& toolbox_;
  EnvironmentTraits traits_;
};

}  // namespace

std::unique_ptr<Environment> make_environment(const RunConfig& config, const Toolbox& toolbox) {
  return std::make_unique<ToolEnvironment>(toolbox, config.tools.max_turns);
}

}  // namespace rollmark
