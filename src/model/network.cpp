#include "model/network.h"

#include "base/fail.h"

namespace rollmark {

Network::Network(const ModelConfig& config, const Checkpoint& checkpoint, Device& device,
                 std::optional<Dtype> dtype, const std::stop_token& stop)
    : blocks_(device.open(config, dtype.value_or(checkpoint.main_dtype()))) {
  load(config, checkpoint, stop);
}

void Network::load(const ModelConfig& config, const Checkpoint& checkpoint,
                   const std::stop_token& stop) {
  const ModelDescription model = config.describe(config, checkpoint);
  operations_.clear();
  std::vector<Operation> loaded;
  const auto add = [&](const auto&... block) {
    throw_if_stopped(stop);
    loaded.push_back(blocks_->load(block...));
  };

  add(model.embedding);
  if (model.embedding_norm) add(model.embedding_norm, NormTarget::state);
  std::array<int, 2> mixers_of_kind{};
  for (const ModelDescription::Layer& layer : model.layers) {
    const int number = mixers_of_kind.at(layer.mixer.index())++;
    if (!model.norms_follow) add(layer.mixer_norm, NormTarget::input);
    std::visit([&](const auto& mixer) { add(mixer, number); }, layer.mixer);
    if (&layer == &model.layers.back()) loaded.push_back(blocks_->drop_unread_rows());
    if (model.norms_follow) add(layer.mixer_norm, NormTarget::state);
    if (const auto* experts = std::get_if<ExpertsBlock>(&layer.feed_forward)) {
      add(*experts, layer.feed_forward_norm.value());
      continue;
    }
    if (!model.norms_follow) add(layer.feed_forward_norm, NormTarget::input);
    add(std::get<FeedForwardBlock>(layer.feed_forward));
    if (model.norms_follow) add(layer.feed_forward_norm, NormTarget::state);
  }
  blocks_->load(model.output);

  // This throws if a file was overwritten during the load.
  config.describe(config, checkpoint);
  operations_ = std::move(loaded);
}

void Network::submit(const Batch& batch, const OutputRequests& wanted,
                     const std::stop_token& stop) {
  if (operations_.empty())
    fail(ErrorCode::model, "The model has no weights, since an update broke off. Update it again.");
  blocks_->submit(batch, wanted, [this, stop] {
    for (const Operation& operation : operations_) {
      throw_if_stopped(stop);
      operation();
    }
  });
}

}  // namespace rollmark
