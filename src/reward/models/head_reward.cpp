// A head that `fit` made, on its frozen model.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "metrics/logistic.h"
#include "reward/kinds.h"
#include "reward/models/head_input.h"
#include "rollout/format_version.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

struct Description {
  HeadKind kind;
  std::string base_model;
  std::string fingerprint;
  std::string separator;
  HeadPooling pooling;
};

Description read_description(const std::filesystem::path& folder, Models& models) {
  const std::string path = folder / head_description_file;
  if (!std::filesystem::exists(path))
    fail(ErrorCode::usage, "there is no {}. Write head:DIR, with a folder that fit made.", path);
  const Json fields = Json::parse(models.file(path), nullptr, false);
  at_place(path, [&] { refuse_newer_format(fields, head_format_version); });
  try {
    const HeadKind kind = from_name<HeadKind>(fields.at("kind").get<std::string>()).value();
    // Format 1 has no pooling, and nor has a head for steps.
    const std::string pooling = kind == HeadKind::step ? "last" : fields.value("pooling", "last");
    return {kind, fields.at("base_model"), fields.at("base_fingerprint"),
            fields.at("step_separator"), from_name<HeadPooling>(pooling).value()};
  } catch (const std::exception&) {
    fail(ErrorCode::input, "{}: it is damaged. Fit the head again.", path);
  }
}

Scorer base_of(Spec& spec, const Description& head, Models& models) {
  ModelName name = models.policy();
  const std::optional<std::string> given = spec.take("model");
  if (given || name.model.empty()) name = {.model = given.value_or(head.base_model)};
  name.device = spec.take("device").value_or("");
  if (models.weights_fingerprint(name) == head.fingerprint) return {name, models};
  fail(ErrorCode::model,
       "the head was fitted on {}, and {} has other weights. Fit one on this model, or add "
       "model={} to read it from its own.",
       head.base_model, name.model, head.base_model);
}

class HeadReward final : public Reward {
 public:
  HeadReward(Spec& spec, const Description& head, Models& models)
      : kind_(head.kind),
        input_(base_of(spec, head, models), head.kind,
               with_newlines(spec.take("step_separator").value_or(head.separator)), head.pooling) {
    const std::string path = std::filesystem::path(spec.model) / head_weights_file;
    const Model& model = input_.scorer().model();
    head_.add_layer(model, {.weight = models.tensor(path, "weight", {1, model.info().hidden_size}),
                            .bias = models.tensor(path, "bias", {1})});
    if (head.pooling == HeadPooling::mean) head_.keep_on_host();
  }

  RewardTraits traits() const override {
    return {.prompt = Need::required,
            .is_probability = kind_ != HeadKind::reward,
            .waits = true,
            .gives_steps = kind_ == HeadKind::step,
            .reads_tokens = true,
            .step_separator = input_.separator()};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    Score score;
    auto states = input_.states(group, trajectory, score, head_);
    return deferred([this, score, states = std::move(states)]() mutable {
      const std::vector<float> all = states.get();
      if (all.empty()) return nothing_to_grade("The response has no step.").get();
      if (kind_ == HeadKind::step) {
        const std::size_t width = head_.width(input_.scorer().model());
        for (std::span rest(all); !rest.empty(); rest = rest.subspan(width))
          score.steps.push_back(sigmoid(head_(rest.first(width))[0]));
      } else {
        const double value = head_(all)[0];
        score.value = kind_ == HeadKind::reward ? value : sigmoid(value);
      }
      return score;
    });
  }

 private:
  HeadKind kind_;
  HeadInput input_;
  Head head_;
};

}  // namespace

std::unique_ptr<Reward> make_head_reward(Spec& spec, Models& models) {
  return std::make_unique<HeadReward>(spec, read_description(spec.model, models), models);
}

}  // namespace rollmark
