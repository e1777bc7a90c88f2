#include "device/cpu/experts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/cpu/instruction_set.h"

namespace rollmark::cpu {

Experts::Experts(Products& products)
    : products_(products),
      exact_products_(products.pool(), best_precision(Dtype::f32)),
      input_(products.precision().input),
      inner_(products.precision().input) {}

Experts::Weights Experts::load(const ExpertsBlock& block, const NormBlock& norm) {
  std::vector<FeedForward> experts;
  experts.reserve(block.experts.size());
  for (const FeedForwardBlock& expert : block.experts) experts.emplace_back(expert, products_);
  return {.norm = Norm(norm),
          .router = Linear(exact_products_, read_rows(block.router)),
          .experts = std::move(experts),
          .chosen = block.chosen,
          .renormalises = block.renormalises};
}

void Experts::add_to(Matrix& state, const Weights& weights) {
  route(state, weights);
  for (std::size_t expert = 0; expert < shares_.size(); ++expert) {
    if (!shares_[expert].empty()) run(weights.experts[expert], shares_[expert], state);
  }
}

void Experts::route(const Matrix& state, const Weights& weights) {
  normed_.resize(state.rows(), state.columns());
  exact_input_.resize(state.rows(), state.columns());
  for_each_row(products_.pool(), state.rows(), [&](int row) {
    weights.norm.apply(state.row(row), normed_.row(row));
    exact_input_.put_row(row, normed_.row(row));
  });
  weights.router.apply(exact_input_, likelihoods_);
  shares_.resize(weights.experts.size());
  for (std::vector<Share>& shares : shares_) shares.clear();
  for (int row = 0; row < state.rows(); ++row) choose(row, weights);
}

void Experts::choose(int row, const Weights& weights) {
  const std::span values(likelihoods_.row(row), weights.experts.size());
  const float largest = std::ranges::max(values);
  float total = 0;
  for (float& value : values) {
    value = std::exp(value - largest);
    total += value;
  }
  thread_local std::vector<std::pair<std::ptrdiff_t, float>> chosen;
  chosen.clear();
  float total_of_chosen = 0;
  for (int i = 0; i < weights.chosen; ++i) {
    const auto best = std::ranges::max_element(values);
    total_of_chosen += *best;
    chosen.emplace_back(best - values.begin(), std::exchange(*best, -1.0F));
  }
  for (const auto& [expert, value] : chosen)
    shares_[expert].push_back({row, value / (weights.renormalises ? total_of_chosen : total)});
}

void Experts::run(const FeedForward& expert, std::span<const Share> shares, Matrix& state) {
  const int count = static_cast<int>(shares.size());
  const int width = state.columns();
  input_.resize(count, width);
  results_.resize(count, width);
  for_each_row(products_.pool(), count, [&](int index) {
    input_.put_row(index, normed_.row(shares[index].row));
    std::fill_n(results_.row(index), width, 0.0F);
  });
  expert.add_to(results_, input_, inner_);
  for_each_row(products_.pool(), count, [&](int index) {
    float* result = results_.row(index);
    scale_row({result, result + width}, shares[index].weight, result);
    add_rows({result, 0}, state.from(shares[index].row), 1, width);
  });
}

}  // namespace rollmark::cpu
