#include "engine/encoder_engine.h"

#include <condition_variable>
#include <deque>
#include <thread>

#include "base/fail.h"
#include "device/device_name.h"
#include "engine/evaluation_job.h"
#include "model/network.h"

namespace rollmark {
namespace {

struct Letter {
  EvaluateRequest request;
  std::promise<std::vector<float>> promise{};
  std::vector<float> outputs{};
};

/// One pass for some letters, into whose outputs it writes.
struct Pass final : OutputSink {
  explicit Pass(std::span<Letter> letters) {
    for (Letter& letter : letters) {
      const EvaluateRequest& request = letter.request;
      batch.spans.push_back({.tokens = request.tokens, .second_text = request.second_text});
      for (const int position : request.positions) {
        wanted.states.push_back({.row = rows + position, .request = &request});
        letter_of_state.push_back(&letter);
      }
      rows += static_cast<int>(request.tokens.size());
    }
  }

  void take_state(int asked, std::span<const float> state) override {
    add_state(letter_of_state[asked]->request, state, letter_of_state[asked]->outputs);
  }

  Batch batch;
  OutputRequests wanted;
  std::vector<Letter*> letter_of_state;
  int rows = 0;
};

class EncoderEngine final : public Evaluator {
 public:
  EncoderEngine(const ModelConfig& config, const Checkpoint& checkpoint,
                const EngineOptions& options, std::shared_ptr<Device> device,
                const std::stop_token& stop)
      : config_(config),
        batch_tokens_(DeviceName(options.device).batch_tokens(options.batch_tokens)),
        device_(std::move(device)),
        network_(config, checkpoint, *device_, options.dtype, stop),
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
        run_what_fits(batch, closing);
        for (Letter& letter : batch) letter.promise.set_value(std::move(letter.outputs));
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

  void run_what_fits(std::span<Letter> letters, const std::stop_token& closing) {
    try {
      run(letters, closing);
    } catch (const DeviceFull&) {
      if (letters.size() == 1) throw;
      run_what_fits(letters.first(letters.size() / 2), closing);
      run_what_fits(letters.subspan(letters.size() / 2), closing);
    }
  }

  void run(std::span<Letter> letters, const std::stop_token& closing) {
    Pass pass(letters);
    const auto turn = device_->take_turn();
    const auto start = std::chrono::steady_clock::now();
    network_.plan(pass.batch, pass.wanted);
    network_.submit(pass.batch, pass.wanted, closing);
    network_.collect(pass);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    for (const Letter& letter : letters) {
      const auto& meter = letter.request.caller.meter;
      if (!meter) continue;
      meter->requested += std::ssize(letter.request.tokens);
      meter->charge(std::ssize(letter.request.tokens), time.count() / pass.rows);
    }
  }

  ModelConfig config_;
  int batch_tokens_;
  std::shared_ptr<Device> device_;
  Network network_;

  std::mutex mutex_;
  std::condition_variable_any has_mail_;
  std::deque<Letter> inbox_;

  /// Last, so that it starts after the members above and ends before them.
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Evaluator> make_encoder_engine(const ModelConfig& config,
                                               const Checkpoint& checkpoint,
                                               const EngineOptions& options,
                                               std::shared_ptr<Device> device,
                                               const std::stop_token& stop) {
  return std::make_unique<EncoderEngine>(config, checkpoint, options, std::move(device), stop);
}

}  // namespace rollmark
