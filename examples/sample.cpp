// Samples four continuations of one prompt, with digits as the only tokens allowed.
#include <rollmark/engine.h>
#include <rollmark/tokenizer.h>

#include <iostream>

int main() try {
  const std::string model = "HuggingFaceTB/SmolLM2-135M-Instruct";
  const rollmark::Tokenizer tokenizer(rollmark::find_tokenizer(model));
  const auto engine = rollmark::load_engine({.model = model});

  rollmark::GenerateRequest request{.prompt = tokenizer.encode("The moon landing was in ")};
  request.sampling.max_tokens = 4;
  request.sampling.processors = {rollmark::allow_only(tokenizer.encode("0123456789"))};

  std::vector<rollmark::GenerateRequest> group(4, request);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].seed = i;
  for (auto& future : engine->generate(group)) {
    std::cout << tokenizer.decode(future.get().segment.ids) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
