#pragma once

#include <stop_token>

#include "base/json.h"
#include "eval/marked_row.h"
#include "rollmark/config.h"

namespace rollmark {

/// One reward's marks for all rows.
struct Marks {
  RewardScale scale{};
  bool has_steps = false;
  std::vector<MarkedRow> rows{};
};

/// All figures of one reward, as docs/eval.md lists them. There must be a row.
Json measure(const Marks& marks, const EvalOptions& options, std::uint64_t seed,
             const std::stop_token& stop);

/// The calibration whose errors `measure` reports. Unset if the data cannot give one.
std::optional<Calibrator> fitted_calibration(const Marks& marks, CalibrationMethod method,
                                             std::uint64_t seed);

}  // namespace rollmark
