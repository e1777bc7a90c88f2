#include "commands/finish_folder.h"

#include <nlohmann/json.hpp>

#include "base/machine.h"
#include "base/ordered_work.h"
#include "io/columns.h"
#include "run_folder/summary_builder.h"

namespace rollmark {

Summary finish_folder(const RunFolder& folder, RolloutLog& log, const Manifest& manifest,
                      const std::stop_token& stop) {
  log.finish(stop);
  SummaryBuilder builder(manifest);
  std::size_t next = 0;
  const auto next_problem = [&]() -> Work {
    if (next == log.problems()) return nullptr;
    return [&, index = next++](const std::stop_token&) -> Delivery {
      Json row;
      RolloutGroup group = log.read(index, row);
      return [&builder, row = std::move(row), group = std::move(group)] {
        builder.add(text_of(row.at("id")), row, group);
      };
    };
  };
  const int threads = manifest.config.engine.threads;
  work_in_order(threads != 0 ? threads : cores_allowed(), next_problem, stop);
  Summary summary = builder.summary(read_cost(folder.path()));
  folder.write_summary(summary);
  return summary;
}

}  // namespace rollmark
