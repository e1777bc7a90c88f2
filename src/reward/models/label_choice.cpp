#include "reward/models/label_choice.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/models/head.h"

namespace rollmark {

double LabelChoice::operator()(const std::vector<double>& logits) const {
  if (!is_probability) return logits[index];
  return outputs == 1 ? 1 / (1 + std::exp(-logits[0])) : softmax(logits)[index];
}

LabelChoice take_label(Spec& spec, const Model& model, const std::string& layer) {
  const Model::Shape shape = model.shape_of(layer + ".weight");
  LabelChoice choice{.outputs = shape.size() == 2 ? static_cast<int>(shape[0]) : 1,
                     .is_probability = spec.take_switch("probability", false)};
  const std::optional<std::string> label = spec.take("label");
  if (label && model.info().is_served)
    fail(ErrorCode::usage, "a server runs only a head with one output. Remove server= or label=.");
  if (!label && choice.outputs == 1) return choice;

  std::vector<std::string> names = model.info().labels;
  names.resize(choice.outputs);
  for (int index = 0; index < choice.outputs; ++index) {
    if (names[index].empty()) names[index] = fmt::format("LABEL_{}", index);
  }
  const auto is_named = [&](const std::string& name) {
    return label && lowered(name) == lowered(*label);
  };
  choice.index = static_cast<int>(std::ranges::find_if(names, is_named) - names.begin());
  if (label && choice.index == choice.outputs)
    choice.index = parse_number<int>(*label).value_or(-1);
  if (choice.index >= 0 && choice.index < choice.outputs) return choice;
  fail(ErrorCode::model,
       "the head {} of {} has these labels: {}. Choose one with label=, by its name or its number "
       "from 0.",
       layer, model.info().name, excerpt(fmt::format("{}", fmt::join(names, ", ")), 300));
}

}  // namespace rollmark
