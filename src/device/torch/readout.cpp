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

Tensor Readback::rows_for(const Tensor& states, std::span<const StateRequest> all,
                          const std::vector<int>& some) const {
  std::vector<std::int64_t> rows;
  rows.reserve(some.size());
  for (const int asked : some) rows.push_back(all[asked].row);
  return states.index_select(0, place_.upload(rows));
}

void Readback::add_state_part(const Tensor& rows, std::vector<int> wanted) {
  const auto give = [this](int asked, std::span<const float> row) { sink_.take_state(asked, row); };
  parts_.push_back({rows, std::move(wanted), give});
}

void Readback::add_states(const Tensor& states, std::span<const StateRequest> wanted,
                          Heads& heads) {
  std::map<std::shared_ptr<const HeadLayers>, std::vector<int>> by_head;
  for (int asked = 0; asked < std::ssize(wanted); ++asked) {
    const EvaluateRequest& request = *wanted[asked].request;
    if (request.readout == Readout::states) by_head[request.head].push_back(asked);
  }
  for (const auto& [head, some] : by_head) {
    const Tensor rows = rows_for(states, wanted, some);
    add_state_part(head ? heads.apply(head, rows) : rows, some);
  }
  add_pooled(states, wanted, Readout::mean_state);
  add_pooled(states, wanted, Readout::max_state);
}

void Readback::add_pooled(const Tensor& states, std::span<const StateRequest> wanted,
                          Readout readout) {
  std::vector<int> members;
  std::vector<int> firsts;
  std::vector<std::int64_t> lengths;
  for (int asked = 0; asked < std::ssize(wanted); ++asked) {
    if (wanted[asked].request->readout != readout) continue;
    if (asked == 0 || wanted[asked].request != wanted[asked - 1].request) {
      firsts.push_back(asked);
      lengths.push_back(0);
    }
    members.push_back(asked);
    ++lengths.back();
  }
  if (members.empty()) return;
  // Its check of the lengths would wait for the device.
  const Tensor pooled = at::segment_reduce(
      rows_for(states, wanted, members), readout == Readout::max_state ? "max" : "sum",
      place_.upload(lengths), /*indices=*/{}, /*offsets=*/{}, /*axis=*/0, /*unsafe=*/true);
  add_state_part(pooled, firsts);
}

void Readback::add_logits(const Tensor& states, const Tensor& output_weights,
                          std::span<const LogitsRequest> wanted) {
  const Tensor logits = at::linear(states.to(output_weights.scalar_type()), output_weights);
  std::vector<int> drawn_here;
  std::vector<int> processed;
  std::vector<std::int64_t> processed_rows;
  for (int asked = 0; asked < std::ssize(wanted); ++asked) {
    const SamplingOptions* options = wanted[asked].sampling;
    const bool has_processors = options != nullptr && !options->processors.empty();
    (has_processors ? processed : drawn_here).push_back(asked);
    if (has_processors) processed_rows.push_back(wanted[asked].output);
  }

  // The sampler's scratch is up to fifty bytes for each logit.
  constexpr std::size_t most_draws = 256;
  for (std::span rest(drawn_here); !rest.empty();) {
    const std::size_t count = std::min(rest.size(), most_draws);
    add_draws(logits, wanted, rest.first(count));
    rest = rest.subspan(count);
  }
  if (processed.empty()) return;
  // A processor is a function on the host, so its logits must go there.
  const auto give = [this](int asked, std::span<const float> row) {
    sink_.take_logits(asked, row, /*worker=*/0);
  };
  const Tensor rows = logits.index_select(0, place_.upload(processed_rows)).to(at::kFloat);
  parts_.push_back({rows, processed, give});
}

void Readback::add_draws(const Tensor& logits, std::span<const LogitsRequest> all,
                         std::span<const int> some) {
  std::vector<LogitsRequest> wanted;
  std::vector<std::int64_t> outputs;
  for (const int asked : some) {
    wanted.push_back(all[asked]);
    outputs.push_back(all[asked].output);
  }
  const Tensor rows = logits.index_select(0, place_.upload(outputs)).to(at::kFloat);
  const auto give = [this](int asked, std::span<const float> row) {
    sink_.take_draw(asked, {.token = static_cast<Token>(row[0]), .logprob = row[1]}, row[2]);
  };
  parts_.push_back({sample(rows, wanted, place_), {some.begin(), some.end()}, give});
}

void Readback::deliver() {
  // A pass that gives nothing waits too, so that its time and its failures are its own.
  std::vector<Tensor> flat{place_.upload(std::vector{0.0F})};
  for (const Part& part : parts_) flat.push_back(part.rows.flatten());
  const Tensor all = at::cat(flat).cpu();

  const float* next = all.const_data_ptr<float>() + 1;
  for (const Part& part : parts_) {
    const auto width = static_cast<std::size_t>(part.rows.size(1));
    for (const int asked : part.wanted) {
      part.give(asked, {next, width});
      next += width;
    }
  }
}

}  // namespace rollmark::libtorch
