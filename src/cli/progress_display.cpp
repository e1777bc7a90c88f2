#include "cli/progress_display.h"

#include <fmt/format.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

namespace rollmark::cli {
namespace {

constexpr double seconds_between_lines = 5;

}  // namespace

struct ProgressDisplay::Bar {
  indicators::ProgressBar bar{indicators::option::BarWidth{24},
                              indicators::option::Stream{std::cerr}};
};

ProgressDisplay::ProgressDisplay(std::string unit) : unit_(std::move(unit)) {}

ProgressDisplay::~ProgressDisplay() { end_bar(); }

RunObserver ProgressDisplay::observer() {
  return {.on_note = [this](const std::string& line) { note(line); },
          .on_progress = [this](const Progress& progress) { show(progress); }};
}

std::string ProgressDisplay::describe(const Progress& progress) const {
  std::string text = fmt::format("{}/{} {}", progress.done, progress.problems, unit_);
  if (progress.generated > 0) text += fmt::format(", {} tokens", progress.generated);
  if (progress.done > 0) text += fmt::format(", {:.0f} s", progress.seconds);
  return text;
}

void ProgressDisplay::note(const std::string& line) {
  end_bar();
  std::cerr << line << '\n';
}

void ProgressDisplay::show(const Progress& progress) {
  if (isatty(STDERR_FILENO) != 0) {
    if (!bar_) bar_ = std::make_unique<Bar>();
    bar_->bar.set_option(indicators::option::MaxProgress{progress.problems});
    bar_->bar.set_option(indicators::option::PostfixText{describe(progress)});
    bar_->bar.set_progress(progress.done);
  } else if (progress.seconds >= next_line_seconds_ || progress.done == progress.problems) {
    next_line_seconds_ = progress.seconds + seconds_between_lines;
    std::cerr << describe(progress) << '\n';
  }
}

void ProgressDisplay::end_bar() {
  if (bar_ && !bar_->bar.is_completed()) std::cerr << '\n';
  bar_.reset();
}

}  // namespace rollmark::cli
