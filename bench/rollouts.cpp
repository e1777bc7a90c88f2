// Our side of engine.py: reads jobs, one JSON object to a line, and answers each with its times.
// Usage: bench_rollouts MODEL DTYPE
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "rollmark/engine.h"

namespace {

using rollmark::Token;

struct Job {
  std::vector<std::vector<Token>> prompts;
  /// For each prompt, the new tokens of each of its samples.
  std::vector<std::vector<int>> lengths;
};

struct Timing {
  double seconds = 0;
  std::int64_t computed = 0;
};

Timing generate(rollmark::Engine& engine, const Job& job, bool first_token_only) {
  std::vector<rollmark::GenerateRequest> requests;
  for (std::size_t i = 0; i < job.prompts.size(); ++i) {
    for (const int length : job.lengths.at(i)) {
      requests.push_back({.prompt = job.prompts[i],
                          .sampling = {.temperature = 1,
                                       .top_p = 0.95,
                                       .max_tokens = first_token_only ? 1 : length,
                                       .ignore_eos = true},
                          .seed = requests.size(),
                          .keep_cached = first_token_only});
    }
  }
  Timing timing;
  const auto start = std::chrono::steady_clock::now();
  for (auto& future : engine.generate(std::move(requests))) {
    timing.computed += future.get().computed_tokens;
  }
  timing.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return timing;
}

}  // namespace

int main(int argc, char** argv) try {
  using rollmark::Dtype;
  const std::vector<std::string> arguments(argv, argv + argc);
  const Dtype dtype = arguments.at(2) == "int8" ? Dtype::int8 : Dtype::bf16;
  const auto engine = rollmark::load_engine({.model = arguments.at(1), .dtype = dtype});
  for (std::string line; std::getline(std::cin, line);) {
    const auto fields = nlohmann::json::parse(line);
    const Job job{.prompts = fields.at("prompts"), .lengths = fields.at("lengths")};
    // The first call reads the prompts into the cache, so the second only decodes. Samples that
    // start alike share those tokens; counting only the computed ones claims no gain from that.
    const Timing reading = generate(*engine, job, /*first_token_only=*/true);
    const Timing decoding = generate(*engine, job, /*first_token_only=*/false);
    const nlohmann::json answer = {{"prompt_seconds", reading.seconds},
                                   {"decode_seconds", decoding.seconds},
                                   {"decoded", decoding.computed}};
    std::cout << answer << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
