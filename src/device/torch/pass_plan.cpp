#include "device/torch/pass_plan.h"

#include <algorithm>
#include <bit>

#include "device/torch/kernels/rows.h"
#include "device/torch/kernels/sampler.h"

namespace rollmark::libtorch {
namespace {

/// Above it, the card takes longer over a pass than the host over its launches.
constexpr int most_graph_rows = 1024;

/// A product costs little more for these further rows, since it is bound by reading the weights.
int padded(int count) {
  if (count == 0) return 0;
  if (count <= 32) return static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)));
  return round_up(count, count <= 256 ? 32 : 64);
}

PassSizes sizes_of(const Batch& batch, const OutputRequests& wanted, bool is_padded) {
  PassSizes sizes{.rows = batch.row_count(),
                  .outputs = static_cast<int>(batch.outputs.size()),
                  .draws = static_cast<int>(std::ranges::count_if(wanted.logits, drawn_on_device)),
                  .has_copies = !batch.copies.empty()};
  if (!is_padded) return sizes;
  return {padded(sizes.rows), padded(sizes.outputs), padded(sizes.draws), sizes.has_copies};
}

bool decodes(const Batch& batch) {
  return std::ssize(batch.outputs) == batch.row_count() && batch.row_count() <= most_graph_rows;
}

}  // namespace

PassPlan::PassPlan(const Batch& batch, const OutputRequests& wanted, const PassSettings& settings)
    : is_for_a_graph(settings.allow_graphs && decodes(batch)),
      sizes(sizes_of(batch, wanted, is_for_a_graph)),
      cache_pages(batch.page_limit),
      cache_states(batch.state_limit),
      upload(1 + static_cast<int>(settings.windows.size())),
      copies(batch.copies) {
  add_rows(batch, settings.shape.is_causal);
  add_draws(batch, wanted, settings.shape.vocabulary_size);
  upload.add_listed(listed_copies, CopyPages::words_for(copies));
  readback.emplace(wanted, upload);
  waves = plan_waves(batch.state_runs, upload);
  if (!settings.shape.is_causal) {
    full_attention.emplace(batch, upload);
    return;
  }
  AttentionLayout layout = settings.layout;
  layout.rows = sizes.rows;
  int which = listed_copies;
  for (const int window : settings.windows) {
    layout.window = window;
    attention.try_emplace(window, batch, layout, ++which, upload);
  }
}

// A row of padding is the token 0, which is not stored and attends to nothing.
void PassPlan::add_rows(const Batch& batch, bool is_causal) {
  Upload::Words row_positions(sizes.rows, 0);
  Upload::Words row_segments(sizes.rows, 0);
  Upload::Words long_rows(sizes.rows, 0);
  Upload::Words row_slots(sizes.rows, -1);
  int index = 0;
  for (const BatchRow& row : batch.rows()) {
    row_positions[index] = row.position;
    row_segments[index] = row.is_in_second_text ? 1 : 0;
    long_rows[index] = row.is_long ? 1 : 0;
    if (is_causal && row.store) {
      row_slots[index] =
          row.pages[row.position / page_tokens] * page_tokens + row.position % page_tokens;
    }
    ++index;
  }
  tokens = upload.add(Upload::Words(sizes.rows, 0));
  positions = upload.add(row_positions);
  segments = upload.add(row_segments);
  are_long = upload.add(long_rows);
  slots = upload.add(row_slots);
}

void PassPlan::add_draws(const Batch& batch, const OutputRequests& wanted, int vocabulary_size) {
  Upload::Words rows = batch.outputs;
  rows.resize(sizes.outputs, 0);
  outputs = upload.add(rows);

  Upload::Words words;
  int count = 0;
  for (const LogitsRequest& request : wanted.logits) {
    if (!drawn_on_device(request)) continue;
    DrawRequest(request, vocabulary_size).append_to(words);
    ++count;
  }
  const DrawRequest padding({.output = 0, .sampling = nullptr, .uniform = 0}, vocabulary_size);
  for (; count < sizes.draws; ++count) padding.append_to(words);
  draws = upload.add(words);
}

void PassPlan::put_tokens(const Batch& batch) {
  auto next = upload.words_of(tokens).begin();
  for (const Span& span : batch.spans) next = std::ranges::copy(span.tokens, next).out;
}

int PassPlan::parts() const {
  int most = 0;
  for (const auto& [window, planned] : attention) most = std::max(most, planned.plan.parts);
  return most;
}

}  // namespace rollmark::libtorch
