#include "rollout/finish_rule.h"

#include <algorithm>

namespace rollmark {

FinishRule::FinishRule(const SamplingOptions& options, const EngineInfo& info,
                       const TokenBytes& token_bytes, std::size_t prompt_size)
    : options_(options),
      info_(info),
      token_bytes_(token_bytes),
      room_(std::min<std::int64_t>(options.max_tokens,
                                   info.max_context - static_cast<std::int64_t>(prompt_size))) {}

std::optional<FinishReason> FinishRule::after(Token token) {
  const auto is_among = [token](const std::vector<Token>& ids) {
    return std::ranges::find(ids, token) != ids.end();
  };
  if (is_among(options_.stop_ids)) return FinishReason::stop;
  if (!options_.ignore_eos && is_among(info_.end_tokens)) return FinishReason::stop;
  if (!options_.stop.empty() && completes_stop_text(token_bytes_(token))) return FinishReason::stop;
  if (--room_ <= 0) return FinishReason::length;
  return std::nullopt;
}

bool FinishRule::completes_stop_text(std::string_view bytes) {
  tail_ += bytes;
  std::size_t longest = 0;
  for (const std::string& text : options_.stop) {
    if (tail_.find(text) != std::string::npos) return true;
    longest = std::max(longest, text.size());
  }
  if (tail_.size() > longest) tail_.erase(0, tail_.size() - longest);
  return false;
}

}  // namespace rollmark
