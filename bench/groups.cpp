// Times our engine on groups of samples, and prints one JSON object.
// Usage: bench_groups MODEL SAMPLES NEW_TOKENS, with one prompt's ids on each line of the input.
#include <fmt/format.h>

#include <chrono>
#include <iostream>
#include <iterator>
#include <sstream>

#include "rollmark/engine.h"

namespace {

using rollmark::Token;

struct Timing {
  double seconds = 0;
  std::int64_t computed = 0;
  std::int64_t generated = 0;
};

Timing generate(rollmark::Engine& engine, const std::vector<std::vector<Token>>& prompts,
                int samples, int new_tokens) {
  std::vector<rollmark::GenerateRequest> requests;
  for (const auto& prompt : prompts) {
    for (int sample = 0; sample < samples; ++sample) {
      requests.push_back({.prompt = prompt,
                          .sampling = {.temperature = 1,
                                       .top_p = 0.95,
                                       .max_tokens = new_tokens,
                                       .ignore_eos = true},
                          .seed = requests.size()});
    }
  }
  Timing timing;
  const auto start = std::chrono::steady_clock::now();
  for (auto& future : engine.generate(std::move(requests))) {
    const rollmark::Generation result = future.get();
    timing.computed += result.computed_tokens;
    timing.generated += std::ssize(result.segment.ids);
  }
  timing.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return timing;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const int samples = std::stoi(arguments.at(2));
  std::vector<std::vector<Token>> prompts;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream ids(line);
    prompts.emplace_back(std::istream_iterator<Token>(ids), std::istream_iterator<Token>());
  }

  const auto engine = rollmark::load_engine({.model = arguments.at(1)});
  // The first call reads the prompts into the cache, so the second only decodes.
  const Timing reading = generate(*engine, prompts, samples, 1);
  const Timing decoding = generate(*engine, prompts, samples, std::stoi(arguments.at(3)));
  fmt::print(R"({{"prompt_seconds": {}, "prompt_computed": {}, "decode_seconds": {}, )"
             R"("decode_computed": {}, "generated": {}}})",
             reading.seconds, reading.computed, decoding.seconds, decoding.computed,
             decoding.generated);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
