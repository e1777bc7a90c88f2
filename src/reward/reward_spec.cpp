#include "reward/reward_spec.h"

#include <cmath>
#include <span>

#include "core/fail.h"
#include "core/strings.h"

namespace rollmark {

RewardSpec::RewardSpec(std::string_view text) {
  const auto parts = split(text, ',');
  const std::size_t colon = parts[0].find(':');
  kind = trimmed(parts[0].substr(0, colon));
  if (colon != std::string_view::npos) model = trimmed(parts[0].substr(colon + 1));

  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::size_t equals = part.find('=');
    const std::string_view key = trimmed(part.substr(0, equals));
    const auto value = equals == std::string_view::npos ? "" : trimmed(part.substr(equals + 1));
    if (value.empty()) fail(ErrorCode::usage, "\"{}\" has no value. Write it as key=value.", key);
    if (!settings.emplace(key, value).second) {
      fail(ErrorCode::usage, "\"{}\" is given twice. Remove one.", key);
    }
  }

  name = take("name").value_or(kind);
  const auto number = parse_number<double>(take("weight").value_or("1"));
  if (!number || !std::isfinite(*number)) fail(ErrorCode::usage, "the weight must be a number.");
  weight = *number;
}

std::optional<std::string> RewardSpec::take(const std::string& key) {
  auto node = settings.extract(key);
  if (node.empty()) return std::nullopt;
  return std::move(node.mapped());
}

bool RewardSpec::take_switch(const std::string& key, bool fallback) {
  const std::optional<std::string> given = take(key);
  if (!given) return fallback;
  const std::string word = lowered(*given);
  if (word == "true" || word == "1" || word == "yes") return true;
  if (word == "false" || word == "0" || word == "no") return false;
  fail(ErrorCode::usage, "{} must be true or false, not \"{}\".", key, *given);
}

}  // namespace rollmark
