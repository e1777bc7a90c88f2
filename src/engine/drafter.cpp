#include "engine/drafter.h"

#include <algorithm>

namespace rollmark {
namespace {

/// Reading the weights takes at least as long as computing so many rows, on each CPU measured.
constexpr double rows_of_fixed_cost = 5;
/// In a fuller pass, only a guess that is almost certain would pay for its row.
constexpr int most_usual_rows = 16;
constexpr int most_guesses = 16;

/// A job's next guess, with the chance that it and those before it are right.
struct Offer {
  std::shared_ptr<GenerationJob> job;
  Guess guess{.token = 0, .chance = 1};

  void renew(const NgramTable& table) {
    const bool has_room = job->draft_size() < most_guesses && job->can_draft();
    const std::optional<Guess> next = has_room ? table.guess_after(job->tokens) : std::nullopt;
    guess = next ? Guess{next->token, guess.chance * next->chance} : Guess{0, 0};
  }
};

std::ptrdiff_t rows_due(const Job& job) {
  return std::max<std::ptrdiff_t>(std::ssize(job.tokens) - job.path.length, 1);
}

}  // namespace

void Drafter::propose(const Jobs& jobs, const PrefixTree& tree, int batch_tokens) {
  drafting_.clear();
  std::ptrdiff_t rows = 0;
  for (const auto& job : jobs) rows += rows_due(*job);
  // A guess must not take another job's pages.
  if (rows > most_usual_rows || tree.available() < 4 * rows) return;

  std::vector<Offer> offers;
  for (const auto& job : jobs) {
    const auto generation = std::dynamic_pointer_cast<GenerationJob>(job);
    if (!generation || rows_due(*job) > 1 || !tree.is_alone(job->path)) continue;
    catch_up(*generation);
    offers.emplace_back(Offer{generation}).renew(table_);
  }
  // A row pays if it is likelier to give a token than the pass's time is, row for row.
  for (auto tokens = static_cast<double>(rows); !offers.empty() && rows < batch_tokens; ++rows) {
    Offer& best = *std::ranges::max_element(offers, {}, [](auto& one) { return one.guess.chance; });
    if (best.guess.chance <= tokens / (rows_of_fixed_cost + static_cast<double>(rows))) break;
    if (best.job->draft_size() == 0) drafting_.push_back(best.job);
    best.job->add_guess(best.guess.token);
    tokens += best.guess.chance;
    best.renew(table_);
  }
}

void Drafter::settle(PrefixTree& tree) {
  for (const auto& job : drafting_) job->settle_draft(tree);
  drafting_.clear();
}

void Drafter::remember(EngineJob& job) {
  auto* generation = dynamic_cast<GenerationJob*>(&job);
  if (generation == nullptr) return;
  // A prompt is learnt only for a job that drafts, since many share it.
  const std::size_t prompt_size = job.tokens.size() - generation->generated().size();
  for (std::size_t size = std::max(generation->learnt, prompt_size); size < job.tokens.size();
       ++size)
    table_.learn(std::span(job.tokens).first(size + 1));
}

void Drafter::catch_up(GenerationJob& job) {
  const bool was_drafting = job.learnt > 0 && job.tokens.size() - job.learnt <= most_guesses + 1;
  for (; job.learnt < job.tokens.size(); ++job.learnt) {
    const auto known = std::span(job.tokens).first(job.learnt + 1);
    if (was_drafting) table_.grade(known);
    table_.learn(known);
  }
}

}  // namespace rollmark
