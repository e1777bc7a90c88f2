#pragma once

#include "commands/remote_workers.h"
#include "rollmark/runner.h"
#include "session/session.h"

namespace rollmark {

/// Does the work of `Runner::run` and `Runner::label`. It loads the models only if there is work
/// left, and with workers only to score stored rollouts again.
Summary fill_folder(const RunConfig& given, Session::Purpose purpose, const RunObserver& observer,
                    const std::stop_token& stop, const RemoteWorkers* workers = nullptr);

/// These do the work of `Runner::stream` and `Runner::describe`.
Summary stream_run(const RunConfig& given, const RunObserver& observer,
                   const Runner::Output& output, const std::stop_token& stop);
std::string describe_run(const RunConfig& given, const RunObserver& observer,
                         const std::stop_token& stop);

struct RunListener {
  /// Called once the problems have been checked, with the version of the weights that all get.
  std::function<void(int policy_version)> on_start;
  /// Not called for a run into a folder.
  Runner::Output on_rollouts;
};

/// One run of a loaded session. It fills the folder `out` if the config has one, and otherwise
/// streams the rollouts in order.
Summary run_problems(const Session& session, const RunConfig& given, const RunListener& listener,
                     const std::stop_token& stop);

}  // namespace rollmark
