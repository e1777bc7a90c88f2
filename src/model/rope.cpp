#include "model/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/settings.h"

namespace rollmark {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// In f32, as in transformers: at long contexts the rounding shows in the angles.
std::vector<float> plain_frequencies(double base, int head_size) {
  std::vector<float> frequencies;
  for (int i = 0; i < head_size; i += 2) {
    const float exponent = static_cast<float>(i) / static_cast<float>(head_size);
    frequencies.push_back(1.0F / std::pow(static_cast<float>(base), exponent));
  }
  return frequencies;
}

/// Keeps a frequency where `kept` is 1, and divides it by `factor` where that is 0.
float blend(float frequency, double kept, double factor) {
  kept = std::clamp(kept, 0.0, 1.0);
  return static_cast<float>(kept * frequency + (1 - kept) * frequency / factor);
}

void scale_llama3(const Settings& scaling, double original_context, Rope& rope) {
  const double factor = scaling.positive("factor", 8);
  const double low = scaling.positive("low_freq_factor", 1);
  const double high = scaling.positive("high_freq_factor", 4);
  for (float& frequency : rope.frequencies) {
    const double turns = original_context * frequency / full_turn;
    frequency = blend(frequency, (turns - low) / (high - low), factor);
  }
}

double yarn_attention_factor(const Settings& scaling, double factor) {
  const auto growth = [&](double rate) { return 0.1 * rate * std::log(std::max(factor, 1.0)) + 1; };
  if (scaling.has("attention_factor")) return scaling.get<double>("attention_factor");
  const double rate = scaling.get("mscale", 0.0);
  const double rate_of_all = scaling.get("mscale_all_dim", 0.0);
  return rate != 0 && rate_of_all != 0 ? growth(rate) / growth(rate_of_all) : growth(1);
}

void scale_yarn(const Settings& scaling, double base, double original_context,
                ModelConfig& config) {
  const double factor = scaling.positive("factor", config.max_context / original_context);
  // The pair that makes a given number of turns over the original context.
  const auto pair_with = [&](double turns) {
    return config.head_size * std::log(original_context / (turns * full_turn)) / 2 / std::log(base);
  };
  double low = pair_with(scaling.positive("beta_fast", 32));
  double high = pair_with(scaling.positive("beta_slow", 1));
  if (scaling.get("truncate", true)) {
    low = std::floor(low);
    high = std::ceil(high);
  }
  low = std::max(low, 0.0);
  high = std::min(high, config.head_size - 1.0);
  const double ramp = high == low ? 0.001 : high - low;

  std::vector<float>& frequencies = config.rope.frequencies;
  for (int pair = 0; pair < std::ssize(frequencies); ++pair) {
    frequencies[pair] = blend(frequencies[pair], 1 - (pair - low) / ramp, factor);
  }
  config.rope.scale = static_cast<float>(yarn_attention_factor(scaling, factor));
  const double extended = std::min<double>(original_context * factor, most_positions);
  config.max_context = std::max(config.max_context, static_cast<int>(extended));
}

}  // namespace

void read_rope(const Settings& model, ModelConfig& config) {
  // transformers 4 writes rope_scaling beside rope_theta; 5 writes both into rope_parameters.
  const char* key = model.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
  const Json parameters = model.get(key, Json::object());
  const auto is_nested = [](const Json& value) { return value.is_object(); };
  if (!parameters.is_object() || std::ranges::any_of(parameters, is_nested)) model.refuse(key);
  const Settings scaling(parameters);
  for (const Settings* place : {&model, &scaling}) {
    if (place->get("partial_rotary_factor", 1.0) != 1) place->refuse("partial_rotary_factor");
  }

  const double base = scaling.positive("rope_theta", model.positive("rope_theta", 10000));
  const char* context_key = "original_max_position_embeddings";
  const double original_context =
      model.positive(context_key, scaling.positive(context_key, config.max_context));
  config.rope.frequencies = plain_frequencies(base, config.head_size);

  const char* type_key = scaling.has("rope_type") ? "rope_type" : "type";
  const auto type = scaling.get<std::string>(type_key, "default");
  if (type == "linear") {
    const double factor = scaling.positive("factor", 1);
    for (float& frequency : config.rope.frequencies) frequency = blend(frequency, 0, factor);
  } else if (type == "llama3") {
    scale_llama3(scaling, original_context, config.rope);
  } else if (type == "yarn") {
    scale_yarn(scaling, base, original_context, config);
  } else if (type != "default") {
    scaling.refuse(type_key);
  }
}

}  // namespace rollmark
