#include "device/torch/readout.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/segment_reduce.h>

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
    if (layer.activation == Activation::gelu) at::gelu_(states);
    if (layer.norm_epsilon)
      states = at::layer_norm(states, {states.size(1)}, {}, {}, *layer.norm_epsilon);
  }
  return states;
}

Readback::Readback(const OutputRequests& wanted, Upload& upload) {
  plan_logits(wanted.logits, upload);
  plan_states(wanted.states, upload);
  plan_pooled(wanted.states, Readout::mean_state, upload);
  plan_pooled(wanted.states, Readout::max_state, upload);
  std::erase_if(parts_, [](const Part& part) { return part.wanted.empty(); });
}

void Readback::plan_logits(std::span<const LogitsRequest> wanted, Upload& upload) {
  std::vector<int> drawn;
  std::vector<int> processed;
  Upload::Words rows;
  for (int asked = 0; asked < std::ssize(wanted); ++asked) {
    const bool is_drawn = drawn_on_device(wanted[asked]);
    (is_drawn ? drawn : processed).push_back(asked);
    if (!is_drawn) rows.push_back(wanted[asked].output);
  }
  parts_.push_back({Source::draws, std::move(drawn)});
  parts_.push_back({Source::logits, std::move(processed), upload.add(rows)});
}

void Readback::plan_states(std::span<const StateRequest> wanted, Upload& upload) {
  std::map<std::shared_ptr<const HeadLayers>, std::vector<int>> by_head;
  for (int asked = 0; asked < std::ssize(wanted); ++asked) {
    const EvaluateRequest& request = *wanted[asked].request;
    if (request.readout == Readout::states) by_head[request.head].push_back(asked);
  }
  for (const auto& [head, some] : by_head) {
    Upload::Words rows;
    for (const int asked : some) rows.push_back(wanted[asked].row);
    parts_.push_back(
        {.source = Source::states, .wanted = some, .rows = upload.add(rows), .head = head});
  }
}

void Readback::plan_pooled(std::span<const StateRequest> wanted, Readout readout, Upload& upload) {
  std::vector<int> firsts;
  Upload::Words rows;
  Upload::Words lengths;
  for (int asked = 0; asked < std::ssize(wanted); ++asked) {
    if (wanted[asked].request->readout != readout) continue;
    if (asked == 0 || wanted[asked].request != wanted[asked - 1].request) {
      firsts.push_back(asked);
      lengths.push_back(0);
    }
    rows.push_back(wanted[asked].row);
    ++lengths.back();
  }
  const Source source = readout == Readout::max_state ? Source::maxima : Source::sums;
  parts_.push_back({source, std::move(firsts), upload.add(rows), upload.add(lengths)});
}

Tensor Readback::rows_of(const Part& part, const PassResults& results, Heads& heads) {
  if (part.source == Source::draws) return results.draws.narrow(0, 0, std::ssize(part.wanted));
  const Tensor rows = part.rows.in(results.upload);
  if (part.source == Source::logits) return results.logits.index_select(0, rows);
  Tensor states = results.states(rows);
  if (part.source == Source::states) return part.head ? heads.apply(part.head, states) : states;
  // Its check of the lengths would wait for the device.
  return at::segment_reduce(states, part.source == Source::maxima ? "max" : "sum",
                            part.lengths.in(results.upload).to(at::kLong), /*indices=*/{},
                            /*offsets=*/{}, /*axis=*/0, /*unsafe=*/true);
}

void Readback::gather(const PassResults& results, Heads& heads) {
  std::vector<Tensor> flat;
  for (Part& part : parts_) {
    const Tensor rows = rows_of(part, results, heads);
    part.width = rows.size(1);
    flat.push_back(rows.flatten());
  }
  // A pass that gives nothing waits too, so that its time and its failures are its own.
  if (flat.empty()) flat.push_back(results.upload.narrow(0, 0, 1).view(at::kFloat));
  gathered_ = flat.size() == 1 ? flat.front() : at::cat(flat);
}

void Readback::deliver(OutputSink& sink) const {
  const Tensor all = gathered_.cpu();
  const float* next = all.const_data_ptr<float>();
  for (const Part& part : parts_) {
    for (const int asked : part.wanted) {
      const std::span row(next, part.width);
      next += part.width;
      if (part.source == Source::draws) {
        sink.take_draw(asked, {.token = static_cast<Token>(row[0]), .logprob = row[1]}, row[2]);
      } else if (part.source == Source::logits) {
        sink.take_logits(asked, row, /*worker=*/0);
      } else {
        sink.take_state(asked, row);
      }
    }
  }
}

}  // namespace rollmark::libtorch
