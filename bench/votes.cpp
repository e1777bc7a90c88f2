// The time of a majority vote over distinct answers, and over ten times as many.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "math/grader.h"
#include "metrics/selection.h"

namespace rollmark {
namespace {

double vote_seconds(std::string_view form, int count) {
  std::vector<std::string> answers;
  std::vector<int> ks;
  for (int n = 1; n <= count; ++n) answers.push_back(fmt::format(fmt::runtime(form), n));
  for (int k = 1; k < 2 * count; k *= 2) ks.push_back(std::min(k, count));
  const auto start = std::chrono::steady_clock::now();
  std::vector<Ballot> ballots;
  ballots.reserve(answers.size());
  for (const std::string& answer : answers) ballots.push_back({.key = math::vote_key(answer)});
  choices(ballots, ks);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The two sizes take turns, so that a change in the machine's load reaches both.
std::pair<double, double> least_seconds(std::string_view form) {
  double few = INFINITY;
  double many = INFINITY;
  for (int turn = 0; turn < 9; ++turn) {
    few = std::min(few, vote_seconds(form, 3000));
    many = std::min(many, vote_seconds(form, 30'000));
  }
  return {few, many};
}

}  // namespace
}  // namespace rollmark

int main() try {
  fmt::print("Milliseconds for a vote over 3,000 distinct answers, and over 30,000:\n");
  for (const char* form : {"{}", "\\frac{{\\sqrt{{{}}}}}{{7}}", "x^2 + {}x", "({}, \\infty)"}) {
    const auto [few, many] = rollmark::least_seconds(form);
    fmt::print("  {:24}{:9.1f}{:9.1f}{:7.1f} x\n", fmt::format(fmt::runtime(form), 'n'), 1000 * few,
               1000 * many, many / few);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
