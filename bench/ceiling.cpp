// The ceiling: a model's matrix products alone, in oneDNN on its own threads, with packed bf16
// weights and whichever type of input is faster. Prints one JSON object.
// Usage: bench_ceiling MODEL_FOLDER ROWS ROWS_WITH_LOGITS
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>

#include "device/cpu/instruction_set.h"
#include "model/model_config.h"

namespace {

using Type = dnnl::memory::data_type;
using Layout = dnnl::memory::format_tag;

class Products {
 public:
  explicit Products(Type input) : input_(input) {}

  void add(int rows, int inputs, int outputs) {
    const dnnl::matmul::primitive_desc product(engine_, {{rows, inputs}, input_, Layout::ab},
                                               {{inputs, outputs}, Type::bf16, Layout::any},
                                               {{rows, outputs}, Type::f32, Layout::ab});
    // Layers share their activations, as in a real pass, so that only weights come from memory.
    auto& arguments = activations_[{inputs, outputs}];
    if (arguments.empty()) {
      arguments = {{DNNL_ARG_SRC, filled(product.src_desc())},
                   {DNNL_ARG_DST, filled(product.dst_desc())}};
    }
    arguments[DNNL_ARG_WEIGHTS] = filled(product.weights_desc());
    steps_.emplace_back(dnnl::matmul(product), arguments);
  }

  /// Of the passes in two seconds.
  double median_seconds() {
    std::vector<double> times;
    while (times.size() < 3 || std::reduce(times.begin(), times.end()) < 2) {
      const auto start = std::chrono::steady_clock::now();
      for (const auto& [primitive, arguments] : steps_) primitive.execute(stream_, arguments);
      stream_.wait();
      times.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

 private:
  using Arguments = std::unordered_map<int, dnnl::memory>;

  /// The byte 0x3c makes an ordinary small number in both f32 and bf16.
  dnnl::memory filled(const dnnl::memory::desc& description) const {
    dnnl::memory memory(description, engine_);
    std::fill_n(static_cast<char*>(memory.get_data_handle()), description.get_size(), 0x3c);
    return memory;
  }

  Type input_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::map<std::pair<int, int>, Arguments> activations_;
  std::vector<std::pair<dnnl::matmul, Arguments>> steps_;
};

/// Layers that read one input share one product.
void add_layers(Products& products, int rows,
                std::initializer_list<std::optional<rollmark::SavedLayer>> layers) {
  int outputs = 0;
  for (const auto& layer : layers) outputs += layer ? layer->weight.rows : 0;
  products.add(rows, layers.begin()->value().weight.columns, outputs);
}

void add_block(Products& products, int rows, const rollmark::AttentionBlock& block) {
  add_layers(products, rows, {block.query, block.key, block.value, block.gate});
  add_layers(products, rows, {block.output});
}

void add_block(Products& products, int rows, const rollmark::RecurrentBlock& block) {
  add_layers(products, rows, {block.channels, block.gate, block.strength, block.step});
  add_layers(products, rows, {block.output});
}

void add_block(Products& products, int rows, const rollmark::FeedForwardBlock& block) {
  add_layers(products, rows, {block.up, block.gate});
  add_layers(products, rows, {block.down});
}

/// The experts share the rows evenly.
void add_block(Products& products, int rows, const rollmark::ExpertsBlock& block) {
  add_layers(products, rows, {block.router});
  const int each = std::max(rows * block.chosen / static_cast<int>(block.experts.size()), 1);
  for (const auto& expert : block.experts) add_block(products, each, expert);
}

double tokens_per_second(const rollmark::ModelDescription& model, int rows, int read_rows,
                         Type input) {
  Products products(input);
  const auto add = [&](const auto& block) { add_block(products, rows, block); };
  for (const auto& layer : model.layers) {
    std::visit(add, layer.mixer);
    std::visit(add, layer.feed_forward);
  }
  add_layers(products, read_rows, {rollmark::SavedLayer{model.output.table.value()}});
  return rows / products.median_seconds();
}

}  // namespace

int main(int argc, char** argv) try {
  using rollmark::Dtype;
  const std::vector<std::string> arguments(argv, argv + argc);
  const auto config = rollmark::read_model_config(arguments.at(1));
  const rollmark::Checkpoint checkpoint(
      {std::filesystem::path(arguments[1]) / "model.safetensors"});
  const auto model = config.describe(config, checkpoint);
  const int rows = std::stoi(arguments.at(2));
  const int read_rows = std::stoi(arguments.at(3));
  double best = tokens_per_second(model, rows, read_rows, Type::f32);
  if (rollmark::cpu::best_precision(Dtype::bf16).input == Dtype::bf16) {
    best = std::max(best, tokens_per_second(model, rows, read_rows, Type::bf16));
  }
  fmt::print(R"({{"tokens_per_second": {}, "instructions": "{}"}})", best,
             rollmark::cpu::select_instruction_set());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
