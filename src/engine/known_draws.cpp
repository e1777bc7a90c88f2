#include "engine/known_draws.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fingerprint.h"

namespace rollmark {

std::string KnownDraws::key_of(std::span<const Token> prompt, const SamplingOptions& options) {
  Fingerprint print;
  print.add({reinterpret_cast<const char*>(prompt.data()), prompt.size_bytes()});
  return fmt::format("{} {} {} {} {} {} {}", print.text(), options.temperature, options.top_k,
                     options.top_p, options.min_p, static_cast<int>(options.logprobs),
                     options.best_logprobs);
}

void KnownDraws::add(const std::string& key, std::vector<KnownDraw> response) {
  responses_.emplace(key, std::move(response));
}

std::vector<KnownDraw> KnownDraws::start_for(
    const std::string& key, const std::function<double(std::size_t)>& uniform_of) const {
  std::vector<std::span<const KnownDraw>> alike;
  for (auto [next, end] = responses_.equal_range(key); next != end; ++next)
    alike.emplace_back(next->second);

  std::vector<KnownDraw> start;
  for (std::size_t place = 0;; ++place) {
    std::erase_if(alike, [place](auto response) { return response.size() == place; });
    const double uniform = uniform_of(place);
    const auto found = std::ranges::find_if(
        alike, [&](auto response) { return response[place].range.contains(uniform); });
    if (found == alike.end()) return start;
    const Token token = start.emplace_back((*found)[place]).draw.token;
    std::erase_if(alike, [&](auto response) { return response[place].draw.token != token; });
  }
}

}  // namespace rollmark
