#include "engine/embedded_engine.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/fail.h"
#include "core/machine.h"
#include "engine/evaluation_job.h"
#include "engine/generation_job.h"
#include "model/decoder.h"

namespace rollmark {
namespace {

constexpr int most_threads = 1024;
constexpr int most_batch_tokens = 1 << 20;

int cache_pages(const EngineOptions& options, std::size_t page_bytes) {
  const std::uint64_t bytes = options.kv_memory != 0 ? options.kv_memory : memory_allowed() / 4;
  if (bytes < page_bytes) {
    fail(ErrorCode::usage, "--kv-memory is {} bytes, but one page of {} tokens takes {}. Raise it.",
         bytes, page_tokens, page_bytes);
  }
  return static_cast<int>(std::min<std::uint64_t>(bytes / page_bytes, 1 << 26));
}

/// One thread takes requests from the inbox, plans a batch, runs it and samples, over and over.
class EmbeddedEngine final : public DecoderEngine {
 public:
  EmbeddedEngine(const DecoderConfig& config, const Checkpoint& checkpoint,
                 const EngineOptions& options, TokenBytes token_bytes, const std::stop_token& stop,
                 std::shared_ptr<cpu::ComputePool> pool)
      : batch_tokens_(options.batch_tokens),
        pool_(std::move(pool)),
        decoder_(config, checkpoint, options.dtype.value_or(checkpoint.main_dtype()), *pool_, stop),
        tree_(cache_pages(options, decoder_.page_bytes())),
        limits_{.info = {.vocabulary_size = config.vocabulary_size,
                         .max_context = config.max_context,
                         .end_tokens = config.end_tokens},
                .cache_tokens = std::int64_t{tree_.capacity()} * page_tokens,
                .token_bytes = std::move(token_bytes)},
        samplers_(pool_->threads()),
        thread_([this](const std::stop_token& closing) { serve(closing); }) {}

  const EngineInfo& info() const override { return limits_.info; }

  std::vector<std::future<Generation>> generate(std::vector<GenerateRequest> requests) override {
    Jobs jobs;
    std::vector<std::future<Generation>> futures;
    for (GenerateRequest& request : requests) {
      auto job = std::make_unique<GenerationJob>(std::move(request), limits_);
      futures.push_back(job->future());
      jobs.push_back(std::move(job));
    }
    post(std::move(jobs));
    return futures;
  }

  std::future<std::vector<float>> evaluate(EvaluateRequest request) override {
    auto job = std::make_unique<EvaluationJob>(std::move(request), limits_);
    auto future = job->future();
    Jobs jobs;
    jobs.push_back(std::move(job));
    post(std::move(jobs));
    return future;
  }

 private:
  using Jobs = std::vector<std::unique_ptr<EngineJob>>;

  void post(Jobs jobs) {
    const std::lock_guard lock(mutex_);
    std::ranges::move(jobs, std::back_inserter(inbox_));
    has_mail_.notify_one();
  }

  void serve(const std::stop_token& closing) {
    while (!closing.stop_requested()) {
      take_mail(closing);
      for (const auto& job : jobs_) job->notice_cancellation();
      retire_finished();
      end_leases();
      try {
        if (!jobs_.empty()) step(closing);
      } catch (...) {
        fail_all(std::current_exception());
      }
      retire_finished();
    }
    take_mail(closing);
    fail_all(std::make_exception_ptr(Error(ErrorCode::cancelled, "the engine was closed")));
  }

  void take_mail(const std::stop_token& closing) {
    std::unique_lock lock(mutex_);
    has_mail_.wait(lock, closing, [this] { return !jobs_.empty() || !inbox_.empty(); });
    std::ranges::move(inbox_, std::back_inserter(jobs_));
    inbox_.clear();
  }

  void step(const std::stop_token& closing) {
    std::vector<Job*> queue;
    queue.reserve(jobs_.size());
    for (const auto& job : jobs_) queue.push_back(job.get());
    const Plan plan = plan_batch(queue, tree_, batch_tokens_);
    const auto turn = pool_->take_turn();
    const auto start = std::chrono::steady_clock::now();
    decoder_.forward(plan.batch, closing);
    tree_.commit();
    for (const Reading& reading : plan.state_readings) {
      jobs_[reading.job]->take_state(decoder_.state(reading.output));
    }
    read_logits(plan);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    for (const auto& job : jobs_)
      job->note_pass(time.count() / static_cast<double>(plan.batch.rows.size()));
  }

  /// A tile of outputs at a time, since a row of logits can take 600 kB.
  void read_logits(const Plan& plan) {
    const std::span outputs(plan.batch.outputs);
    auto next = plan.logit_readings.begin();
    for (int first = 0; first < std::ssize(outputs); first += cpu::tile_rows) {
      const int count = std::min(cpu::tile_rows, static_cast<int>(outputs.size()) - first);
      const cpu::Matrix& logits = decoder_.logits(outputs.subspan(first, count));
      const auto end =
          std::ranges::lower_bound(plan.logit_readings, first + count, {}, &Reading::output);
      pool_->run(static_cast<int>(end - next), [&](int index, int worker) {
        const Reading& reading = next[index];
        const std::span row(logits.row(reading.output - first), logits.columns());
        jobs_[reading.job]->take_logits(reading.read, row, samplers_[worker]);
      });
      next = end;
    }
  }

  void retire_finished() {
    std::erase_if(jobs_, [this](const auto& job) {
      if (!job->is_over()) return false;
      if (job->lease_end().stop_possible())
        leases_.emplace_back(job->lease_end(), tree_.lease(job->path));
      tree_.release(job->path, job->keeps_cache());
      job->deliver();
      return true;
    });
  }

  void end_leases() {
    std::erase_if(leases_, [this](const auto& entry) {
      const auto& [end, lease] = entry;
      if (!end.stop_requested() && end.stop_possible()) return false;
      tree_.end(lease);
      return true;
    });
  }

  /// After a batch that broke off, the tree lists slots that were never filled, so it starts anew.
  void fail_all(const std::exception_ptr& failure) {
    for (const auto& job : jobs_) {
      job->fail_with(failure);
      job->deliver();
    }
    jobs_.clear();
    leases_.clear();
    tree_ = PrefixTree(tree_.capacity());
  }

  int batch_tokens_;
  std::shared_ptr<cpu::ComputePool> pool_;
  Decoder decoder_;
  PrefixTree tree_;
  JobLimits limits_;
  std::vector<Sampler> samplers_;
  /// Oldest first.
  Jobs jobs_;
  std::vector<std::pair<std::stop_token, Lease>> leases_;

  std::mutex mutex_;
  std::condition_variable_any has_mail_;
  Jobs inbox_;

  /// Last, so that it starts after the members above and ends before them.
  std::jthread thread_;
};

}  // namespace

void validate(const EngineOptions& options) {
  if (options.threads < 0 || options.threads > most_threads) {
    fail(ErrorCode::usage, "--threads is {}, and must be from 1 to {}, or 0 for all cores.",
         options.threads, most_threads);
  }
  if (options.batch_tokens < 1 || options.batch_tokens > most_batch_tokens) {
    fail(ErrorCode::usage, "--batch-tokens is {}, and must be from 1 to {}.", options.batch_tokens,
         most_batch_tokens);
  }
}

std::shared_ptr<cpu::ComputePool> make_compute_pool(const EngineOptions& options) {
  return std::make_shared<cpu::ComputePool>(options.threads != 0 ? options.threads
                                                                 : cores_allowed());
}

std::unique_ptr<DecoderEngine> make_embedded_engine(
    const DecoderConfig& config, const Checkpoint& checkpoint, const EngineOptions& options,
    TokenBytes token_bytes, const std::stop_token& stop, std::shared_ptr<cpu::ComputePool> pool) {
  validate(options);
  if (!pool) pool = make_compute_pool(options);
  return std::make_unique<EmbeddedEngine>(config, checkpoint, options, std::move(token_bytes), stop,
                                          std::move(pool));
}

}  // namespace rollmark
