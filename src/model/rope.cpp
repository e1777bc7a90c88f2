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

void scale_yarn(const Settings& scaling, double base, double original_context, Rope& rope,
                ModelConfig& config) {
  const double size = 2.0 * static_cast<double>(rope.frequencies.size());
  const double factor = scaling.positive("factor", config.max_context / original_context);
  // The pair that makes a given number of turns over the original context.
  const auto pair_with = [&](double turns) {
    return size * std::log(original_context / (turns * full_turn)) / 2 / std::log(base);
  };
  double low = pair_with(scaling.positive("beta_fast", 32));
  double high = pair_with(scaling.positive("beta_slow", 1));
  if (scaling.get("truncate", true)) {
    low = std::floor(low);
    high = std::ceil(high);
  }
  low = std::max(low, 0.0);
  high = std::min(high, size - 1);
  const double ramp = high == low ? 0.001 : high - low;

  std::vector<float>& frequencies = rope.frequencies;
  for (int pair = 0; pair < std::ssize(frequencies); ++pair) {
    frequencies[pair] = blend(frequencies[pair], 1 - (pair - low) / ramp, factor);
  }
  rope.scale = static_cast<float>(yarn_attention_factor(scaling, factor));
  const double extended = std::min<double>(original_context * factor, most_positions);
  config.max_context = std::max(config.max_context, static_cast<int>(extended));
}

std::vector<float> divided(std::vector<float> frequencies, const Settings& scaling,
                           const char* key) {
  const auto factors = scaling.get<std::vector<float>>(key);
  if (factors.size() != frequencies.size() || std::ranges::min(factors) <= 0) scaling.refuse(key);
  for (std::size_t i = 0; i < factors.size(); ++i) frequencies[i] /= factors[i];
  return frequencies;
}

void scale_longrope(const Settings& scaling, double original_context, Rope& rope,
                    ModelConfig& config) {
  rope.long_frequencies = divided(rope.frequencies, scaling, "long_factor");
  rope.frequencies = divided(rope.frequencies, scaling, "short_factor");
  const double factor =
      std::max(scaling.positive("factor", config.max_context / original_context), 1.0);
  const double usual = std::sqrt(1 + std::log(factor) / std::log(original_context));
  rope.scale = static_cast<float>(scaling.positive("attention_factor", usual));
  config.short_context = static_cast<int>(std::min<double>(original_context, most_positions));
}

// transformers 4 writes rope_scaling beside rope_theta; 5 writes both into rope_parameters.
const char* parameters_key(const Settings& model) {
  return model.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
}

bool is_nested(const Json& parameters) {
  return std::ranges::any_of(parameters, [](const Json& value) { return value.is_object(); });
}

Settings scaling_of(const Settings& model) {
  const Json parameters = model.get(parameters_key(model), Json::object());
  if (!parameters.is_object() || is_nested(parameters)) model.refuse(parameters_key(model));
  return Settings(parameters);
}

}  // namespace

void add_rope(const Settings& model, ModelConfig& config, int turning) {
  const Settings scaling = scaling_of(model);
  if (turning == 0) {
    for (const Settings* place : {&model, &scaling}) place->require("partial_rotary_factor", 1.0);
  }
  const double base = scaling.positive("rope_theta", model.positive("rope_theta", 10000));
  const char* context_key = "original_max_position_embeddings";
  const double original_context =
      model.positive(context_key, scaling.positive(context_key, config.max_context));
  Rope rope{plain_frequencies(base, turning == 0 ? config.head_size : turning)};

  const char* type_key = scaling.has("rope_type") ? "rope_type" : "type";
  const auto type = scaling.get<std::string>(type_key, "default");
  if (type == "linear") {
    const double factor = scaling.positive("factor", 1);
    for (float& frequency : rope.frequencies) frequency = blend(frequency, 0, factor);
  } else if (type == "llama3") {
    scale_llama3(scaling, original_context, rope);
  } else if (type == "longrope" || scaling.has("long_factor")) {
    // The first Phi-3 models call it su or yarn.
    scale_longrope(scaling, original_context, rope, config);
  } else if (type == "yarn") {
    scale_yarn(scaling, base, original_context, rope, config);
  } else if (type != "default") {
    scaling.refuse(type_key);
  }
  if (rope.long_frequencies.empty()) rope.long_frequencies = rope.frequencies;
  rope.frequencies.resize(config.head_size / 2);
  rope.long_frequencies.resize(config.head_size / 2);
  config.ropes.push_back(std::move(rope));
}

void add_ropes_by_layer_type(const Settings& model, double full_base, double sliding_base,
                             ModelConfig& config) {
  Json by_type = model.get("rope_parameters", Json::object());
  if (!by_type.is_object()) model.refuse("rope_parameters");
  if (!is_nested(by_type)) by_type = {{"full_attention", by_type}};
  if (model.has("rope_scaling")) {
    const Settings of_full_layers(Settings(by_type).get("full_attention", Json::object()));
    by_type["full_attention"] = of_full_layers.with(scaling_of(model).all()).all();
  }
  for (const auto& [type, base] :
       {std::pair("full_attention", full_base), {"sliding_attention", sliding_base}}) {
    const Json own = Settings(by_type).get(type, Json::object());
    add_rope(
        model.with({{"rope_scaling", nullptr}, {"rope_parameters", own}, {"rope_theta", base}}),
        config);
  }
}

int turning_part(const Settings& model, int head_size, double default_factor) {
  const char* key = "partial_rotary_factor";
  const Settings scaling = scaling_of(model);
  const Settings& place = scaling.has(key) ? scaling : model;
  const double factor = place.positive(key, default_factor);
  const int turning = static_cast<int>(head_size * std::min(factor, 1.0));
  if (factor > 1 || turning == 0 || turning % 2 != 0) place.refuse(key);
  return turning;
}

}  // namespace rollmark
