#include "cli/progress_display.h"

#include <fmt/format.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

namespace rollmark::cli {
namespace {

constexpr double seconds_between_lines = 5;
constexpr double seconds_between_bars = 0.1;

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

struct ProgressDisplay::Bar {
  indicators::ProgressBar bar{indicators::option::BarWidth{6},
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
  if (progress.generated > 0) {
    text += fmt::format(", {} tokens, {:.0f} tokens/s", progress.generated,
                        static_cast<double>(progress.generated) / progress.seconds);
  }
  if (progress.accuracy) text += fmt::format(", {:.1f}% right", 100 * *progress.accuracy);
  if (progress.seconds_left) {
    text += fmt::format(", {} {} left", progress.is_upper_bound ? "up to" : "about",
                        duration_text(*progress.seconds_left));
  } else if (progress.done > 0 || progress.seconds >= 1) {
    text += ", " + duration_text(progress.seconds);
  }
  return text;
}

void ProgressDisplay::note(const std::string& line) {
  end_bar();
  std::cerr << line << '\n';
}

void ProgressDisplay::show(const Progress& progress) {
  const bool is_due = progress.seconds >= next_line_seconds_ || progress.done == progress.problems;
  if (!is_due) return;
  if (isatty(STDERR_FILENO) != 0) {
    next_line_seconds_ = progress.seconds + seconds_between_bars;
    if (!bar_) bar_ = std::make_unique<Bar>();
    bar_->bar.set_option(indicators::option::MaxProgress{progress.problems});
    bar_->bar.set_option(indicators::option::PostfixText{describe(progress)});
    bar_->bar.set_progress(progress.done);
  } else {
    next_line_seconds_ = progress.seconds + seconds_between_lines;
    std::cerr << describe(progress) << '\n';
  }
}

void ProgressDisplay::end_bar() {
  if (bar_ && !bar_->bar.is_completed()) std::cerr << '\n';
  bar_.reset();
}

}  // namespace rollmark::cli
