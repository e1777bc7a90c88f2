#include "engine/encoder_engine.h"

#include <deque>

#include "core/fail.h"
#include "engine/evaluation_job.h"
#include "model/encoder.h"

namespace rollmark {
namespace {

struct Letter {
  EvaluateRequest request;
  std::promise<std::vector<float>> promise{};
};

class EncoderEngine final : public Evaluator {
 public:
  EncoderEngine(const EncoderConfig& config, const Checkpoint& checkpoint,
                const EngineOptions& options, std::shared_ptr<cpu::ComputePool> pool,
                const std::stop_token& stop)
      : config_(config),
        batch_tokens_(options.batch_tokens),
        pool_(std::move(pool)),
        encoder_(config, checkpoint, options.dtype.value_or(checkpoint.main_dtype()), *pool_, stop),
        thread_([this](const std::stop_token& closing) { serve(closing); }) {}

  std::future<std::vector<float>> evaluate(EvaluateRequest request) override {
    check_request(request, config_.vocabulary_size, config_.max_context);
    const std::lock_guard lock(mutex_);
    inbox_.push_back({std::move(request)});
    has_mail_.notify_one();
    return inbox_.back().promise.get_future();
  }

 private:
  void serve(const std::stop_token& closing) {
    for (auto batch = take_batch(closing); !batch.empty(); batch = take_batch(closing)) {
      try {
        throw_if_stopped(batch.front().request.caller.stop);
        answer(batch, closing);
      } catch (...) {
        for (Letter& letter : batch) letter.promise.set_exception(std::current_exception());
      }
    }
  }

  /// Empty only once the engine is closing. A text is never split, so a batch may run over.
  std::vector<Letter> take_batch(const std::stop_token& closing) {
    std::unique_lock lock(mutex_);
    has_mail_.wait(lock, closing, [this] { return !inbox_.empty(); });
    std::vector<Letter> batch;
    for (std::ptrdiff_t tokens = 0; !inbox_.empty() && tokens < batch_tokens_; inbox_.pop_front()) {
      if (!batch.empty() && inbox_.front().request.caller.stop != batch.front().request.caller.stop)
        break;
      tokens += std::ssize(inbox_.front().request.tokens);
      batch.push_back(std::move(inbox_.front()));
    }
    return batch;
  }

  void answer(std::vector<Letter>& batch, const std::stop_token& closing) {
    std::vector<EncoderInput> texts;
    texts.reserve(batch.size());
    for (const auto& [request, promise] : batch)
      texts.push_back({request.tokens, request.second_text});
    const auto turn = pool_->take_turn();
    const auto start = std::chrono::steady_clock::now();
    const cpu::Matrix& states = encoder_.forward(texts, closing);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

    std::vector<std::vector<float>> outputs(batch.size());
    int first_row = 0;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const EvaluateRequest& request = batch[i].request;
      for (const int position : request.positions) {
        add_state(request, std::span(states.row(first_row + position), states.columns()),
                  outputs[i]);
      }
      if (const auto& account = request.caller.account) {
        const auto tokens = std::ssize(request.tokens);
        account->requested += tokens;
        account->charge(tokens, time.count() / states.rows());
      }
      first_row += static_cast<int>(request.tokens.size());
    }
    for (std::size_t i = 0; i < batch.size(); ++i)
      batch[i].promise.set_value(std::move(outputs[i]));
  }

  EncoderConfig config_;
  int batch_tokens_;
  std::shared_ptr<cpu::ComputePool> pool_;
  Encoder encoder_;

  std::mutex mutex_;
  std::condition_variable_any has_mail_;
  std::deque<Letter> inbox_;

  /// Last, so that it starts after the members above and ends before them.
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Evaluator> make_encoder_engine(const EncoderConfig& config,
                                               const Checkpoint& checkpoint,
                                               const EngineOptions& options,
                                               std::shared_ptr<cpu::ComputePool> pool,
                                               const std::stop_token& stop) {
  return std::make_unique<EncoderEngine>(config, checkpoint, options, std::move(pool), stop);
}

}  // namespace rollmark
