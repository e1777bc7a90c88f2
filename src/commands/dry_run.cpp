#include "commands/dry_run.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "options/options.h"
#include "run_folder/growth.h"
#include "run_folder/indexed_folder.h"

namespace rollmark {
namespace {

std::int64_t stored_rollouts(const std::string& folder, const Manifest& manifest,
                             const std::stop_token& stop) {
  std::int64_t count = 0;
  const IndexedRun run = index_folder(folder, manifest, stop);
  const bool chooses_size = strategy_of(manifest.config).chooses_size();
  for (const IndexedGroup& group : run.index.groups) {
    const auto good = std::ranges::count(group.rollouts, false, &Glance::has_failed);
    if (!chooses_size) {
      count += good;
    } else if (good == std::ssize(group.rollouts)) {
      // It is done whatever its size. With a failure, it would be made anew.
      count += manifest.config.n;
    }
  }
  return count;
}

/// `stored` counts n for each finished problem.
std::string work_text(const RunConfig& config, std::size_t problems,
                      std::optional<std::int64_t> stored) {
  const StrategyKind& strategy = strategy_of(config);
  const int each = most_draws(config);
  const std::int64_t done = stored.value_or(0) * each / config.n;
  const std::int64_t rollouts = static_cast<std::int64_t>(problems) * each - done;
  std::string text = fmt::format("Would sample {}{} rollouts: {} problems x {}",
                                 strategy.chooses_size() ? "up to " : "", rollouts, problems, each);
  if (stored) {
    text += fmt::format(", less the {} {}", done,
                        strategy.chooses_size() ? "of finished problems" : "that the folder has");
  }
  return text + fmt::format(". Their responses have at most {} tokens in all{}.\n\n",
                            rollouts * config.sampling.max_tokens,
                            strategy.forks ? ", beside the steps that the search discards" : "");
}

/// The options that always matter, and all others that are not at their defaults.
std::vector<std::pair<std::string, std::string>> options_of(const RunConfig& config) {
  const std::set<std::string> always{"model", "n", "temperature", "max_tokens", "seed", "reward"};
  std::vector<std::pair<std::string, std::string>> lines;
  for (const Option& option : run_options()) {
    const Json value = option.get(config);
    const bool is_set = always.contains(option.key) || value != option.get(RunConfig());
    if (!option.applies_to("run") || !is_set || option.key == "dry_run") continue;
    for (const Json& item : value) lines.emplace_back(option.flag(), excerpt(text_of(item), 300));
  }
  return lines;
}

/// Throws for the first problem whose rollouts would all fail before they start.
void check_prompts(const RunConfig& config, const FolderJob& job, const GroupMaker& maker,
                   const std::stop_token& stop) {
  const std::optional<Tokenizer>& tokenizer = job.policy.files().tokenizer;
  for (std::size_t index = 0; tokenizer && index < job.problems.size(); ++index) {
    throw_if_stopped(stop);
    const ProblemRow row = job.problems.at(index);
    at_place(fmt::format("The problem \"{}\"", excerpt(row.problem.id)), [&] {
      const std::vector<Token> ids = maker.first_ids(config, row);
      if (config.max_context && std::ssize(ids) >= *config.max_context) {
        fail(ErrorCode::input, "its {} tokens fill the context of {}. Raise --max-context.",
             ids.size(), *config.max_context);
      }
      const auto largest = std::ranges::max_element(ids);
      if (largest != ids.end() && tokenizer->decode({largest, 1}, /*skip_special=*/false).empty())
        fail(ErrorCode::input, "the tokenizer has no id {}. Mend prompt_ids.", *largest);
    });
  }
}

}  // namespace

std::string describe_run(const RunConfig& wanted, const FolderJob& job,
                         const std::stop_token& stop) {
  if (std::filesystem::is_regular_file(wanted.out))
    fail(ErrorCode::input, "{}: it is a file. Give a folder with --out.", wanted.out);
  std::optional<Manifest> earlier;
  if (!wanted.out.empty() && exists(std::filesystem::path(wanted.out) / "run.json"))
    earlier = read_manifest(wanted.out);
  const Manifest manifest = planned_manifest(wanted, job, earlier, stop);
  const RunConfig& config = manifest.config;
  std::optional<std::int64_t> stored;
  if (earlier) {
    check_same_run(config.out, grown(config.out, *earlier, manifest, job.problems, stop), manifest);
    stored = stored_rollouts(config.out, *earlier, stop);
  }

  std::string text = work_text(config, job.problems.size(), stored);
  for (const auto& [flag, value] : options_of(config))
    text += fmt::format("  {:<24}{}\n", flag, printable(value));
  if (job.problems.size() == 0) return text;

  const GroupMaker maker(config, job.session.parts_for(config, job.policy), manifest.started,
                         job.session.note());
  check_prompts(config, job, maker, stop);
  const ProblemRow first = maker.with_prompt_text(job.problems.at(0));
  const char* title = job.problems.layout().has_row_reader
                          ? "before the environment or the agent adds to it"
                          : "as the model reads it";
  return fmt::format("{}\nThe first prompt, {}:\n\n{}\n", text, title,
                     printable(maker.rendered_prompt(config, first), "\n\t"));
}

}  // namespace rollmark
