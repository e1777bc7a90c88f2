#pragma once

#include <memory>
#include <string>

#include "rollmark/runner.h"

namespace rollmark::cli {

/// Shows a run on standard error: as a bar on a terminal, and as a line now and then elsewhere.
class ProgressDisplay {
 public:
  /// `unit` is what is counted, such as "problems".
  explicit ProgressDisplay(std::string unit);
  ~ProgressDisplay();

  /// It refers to this display.
  RunObserver observer();

 private:
  struct Bar;

  void note(const std::string& line);
  void show(const Progress& progress);
  std::string describe(const Progress& progress) const;
  void end_bar();

  std::string unit_;
  std::unique_ptr<Bar> bar_;
  double next_line_seconds_ = 0;
};

/// Calls a function of Runner under a display, which has ended when it returns.
template <typename Work>
auto with_display(std::string unit, Work work, const RunConfig& config,
                  const std::stop_token& stop) {
  ProgressDisplay display(std::move(unit));
  return (Runner(config, display.observer()).*work)(stop);
}

}  // namespace rollmark::cli
