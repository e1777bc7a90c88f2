#pragma once

#include "rollmark/runner.h"

namespace rollmark {

class Session;

/// Does the work of `Runner::score_into_folder`.
Summary score_into_folder(const RunConfig& given, const RunObserver& observer,
                          const std::stop_token& stop);

/// The same, with a session that is loaded.
Summary score_into_folder(const Session& session, const RunConfig& given,
                          const std::stop_token& stop);

}  // namespace rollmark
