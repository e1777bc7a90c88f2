#pragma once

#include <memory>
#include <string>

#include "rollmark/runner.h"

namespace rollmark::cli {

/// Shows a run on standard error: as a bar on a terminal, and as a line now and then elsewhere.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay();

  void note(const std::string& line);
  void show(const Progress& progress);

 private:
  struct Bar;

  void end_bar();

  std::unique_ptr<Bar> bar_;
  double next_line_seconds_ = 0;
};

}  // namespace rollmark::cli
