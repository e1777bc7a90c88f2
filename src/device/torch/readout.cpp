#include "device/torch/readout.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/segment_reduce.h>

#include "device/torch/sampling.h"

namespace rollmark::libtorch {

Tensor Heads::apply(const std::shared_ptr<const HeadLayers>& head, Tensor states) {
  std::erase_if(loaded_, [](const auto& entry) { return entry.first.expired(); });
  auto& tensors = loaded_[head];
  for (std::size_t i = 0; i < head->size(); ++i) {
    const HeadLayer& layer = (*head)[i];
    if (i == tensors.size()) {
      tensors.emplace_back(place_.upload(layer.weight).view({std::ssize(layer.bias), -1}),
                           place_.upload(layer.bias));
    }
    states = at::linear(states, tensors[i].first, tensors[i].second);
    if (layer.activation == Activation::relu) states.relu_();
    if (layer.activation == Activation::tanh) states.tanh_();
  }
  return states;
}

Tensor Readback::rows_for(const Tensor& states, std::span<const StateWish> all,
                          const std::vector<int>& some) const {
  std::vector<std::int64_t> rows;
  rows.reserve(some.size());
  for (const int wish : some) rows.push_back(all[wish].row);
  return states.index_select(0, place_.upload(rows));
}

void Readback::add_state_part(const Tensor& rows, std::vector<int> wishes) {
  const auto give = [this](int wish, std::span<const float> row) {
    answers_.take_state(wish, row);
  };
  parts_.push_back({rows, std::move(wishes), give});
}

void Readback::add_states(const Tensor& states, std::span<const StateWish> wishes, Heads& heads) {
  std::map<std::shared_ptr<const HeadLayers>, std::vector<int>> by_head;
  for (int wish = 0; wish < std::ssize(wishes); ++wish) {
    const EvaluateRequest& request = *wishes[wish].request;
    if (request.readout == Readout::states) by_head[request.head].push_back(wish);
  }
  for (const auto& [head, some] : by_head) {
    const Tensor rows = rows_for(states, wishes, some);
    add_state_part(head ? heads.apply(head, rows) : rows, some);
  }
  add_pooled(states, wishes, Readout::mean_state);
  add_pooled(states, wishes, Readout::max_state);
}

void Readback::add_pooled(const Tensor& states, std::span<const StateWish> wishes,
                          Readout readout) {
  std::vector<int> members;
  std::vector<int> firsts;
  std::vector<std::int64_t> lengths;
  for (int wish = 0; wish < std::ssize(wishes); ++wish) {
    if (wishes[wish].request->readout != readout) continue;
    if (wish == 0 || wishes[wish].request != wishes[wish - 1].request) {
      firsts.push_back(wish);
      lengths.push_back(0);
    }
    members.push_back(wish);
    ++lengths.back();
  }
  if (members.empty()) return;
  // Its check of the lengths would wait for the device.
  const Tensor pooled = at::segment_reduce(
      rows_for(states, wishes, members), readout == Readout::max_state ? "max" : "sum",
      place_.upload(lengths), /*indices=*/{}, /*offsets=*/{}, /*axis=*/0, /*unsafe=*/true);
  add_state_part(pooled, firsts);
}

void Readback::add_logits(const Tensor& states, const Tensor& output_weights,
                          std::span<const LogitsWish> wishes) {
  const Tensor logits = at::linear(states.to(output_weights.scalar_type()), output_weights);
  std::vector<int> drawn_here;
  std::vector<int> processed;
  std::vector<std::int64_t> processed_rows;
  for (int wish = 0; wish < std::ssize(wishes); ++wish) {
    const SamplingOptions* options = wishes[wish].sampling;
    const bool has_processors = options != nullptr && !options->processors.empty();
    (has_processors ? processed : drawn_here).push_back(wish);
    if (has_processors) processed_rows.push_back(wishes[wish].output);
  }

  // The sampler's scratch is up to fifty bytes for each logit.
  constexpr std::size_t most_draws = 256;
  for (std::span rest(drawn_here); !rest.empty();) {
    const std::size_t count = std::min(rest.size(), most_draws);
    add_draws(logits, wishes, rest.first(count));
    rest = rest.subspan(count);
  }
  if (processed.empty()) return;
  // A processor is a function on the host, so its logits must go there.
  const auto give = [this](int wish, std::span<const float> row) {
    answers_.take_logits(wish, row, /*worker=*/0);
  };
  const Tensor rows = logits.index_select(0, place_.upload(processed_rows)).to(at::kFloat);
  parts_.push_back({rows, processed, give});
}

void Readback::add_draws(const Tensor& logits, std::span<const LogitsWish> all,
                         std::span<const int> some) {
  std::vector<LogitsWish> wishes;
  std::vector<std::int64_t> outputs;
  for (const int wish : some) {
    wishes.push_back(all[wish]);
    outputs.push_back(all[wish].output);
  }
  const Tensor rows = logits.index_select(0, place_.upload(outputs)).to(at::kFloat);
  const auto give = [this](int wish, std::span<const float> row) {
    answers_.take_draw(wish, {.token = static_cast<Token>(row[0]), .logprob = row[1]}, row[2]);
  };
  parts_.push_back({sample(rows, wishes, place_), {some.begin(), some.end()}, give});
}

void Readback::deliver() {
  // A pass that gives nothing waits too, so that its time and its failures are its own.
  std::vector<Tensor> flat{place_.upload(std::vector{0.0F})};
  for (const Part& part : parts_) flat.push_back(part.rows.flatten());
  const Tensor all = at::cat(flat).cpu();

  const float* next = all.const_data_ptr<float>() + 1;
  for (const Part& part : parts_) {
    const auto width = static_cast<std::size_t>(part.rows.size(1));
    for (const int wish : part.wishes) {
      part.give(wish, {next, width});
      next += width;
    }
  }
}

}  // namespace rollmark::libtorch
