#include "native/job.h"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "native/event_fd.h"
#include "native/lifetime.h"

namespace rollmark::python {
namespace {

constexpr std::size_t most_waiting_bytes = 4 << 20;

/// Threads that this one starts inherit that, so Python's own get the signals.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace

struct Job::State {
  void emit(std::string_view part) {
    std::unique_lock lock(mutex);
    changed.wait(lock, stop.get_token(), [this] { return waiting_bytes < most_waiting_bytes; });
    throw_if_stopped(stop.get_token());
    waiting_bytes += output.emplace_back(part).size();
    event.ring();
  }

  void run(Work& work, const std::stop_token& exiting) {
    try {
      const std::stop_callback forward(exiting, [this] { stop.request_stop(); });
      result = work([this](std::string_view part) { emit(part); }, stop.get_token());
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      failure.emplace(ErrorCode::system, error.what());
    }
    // What it holds, such as a folder's lock, is free before Python hears of its end.
    work = nullptr;
    const std::lock_guard lock(mutex);
    has_ended = true;
    changed.notify_all();
    event.ring();
  }

  void cancel() {
    std::unique_lock lock(mutex);
    // Models that it has loaded keep its token.
    if (has_ended) return;
    lock.unlock();
    stop.request_stop();
  }

  std::stop_source stop;
  EventFd event;
  std::string result;
  std::optional<Error> failure;

  std::mutex mutex;
  std::condition_variable_any changed;
  std::vector<std::string> output;
  std::size_t waiting_bytes = 0;
  bool has_ended = false;
};

Job::Job(Work work, std::shared_ptr<void> lent)
    : state_(std::make_shared<State>()), lent_(std::move(lent)) {
  std::thread([busy = std::make_unique<Busy>(), state = state_.get(), work = std::move(work),
               exiting = exit_token()]() mutable {
    block_signals();
    state->run(work, exiting);
  }).detach();
}

Job::~Job() {
  State* state = state_.find();
  if (state == nullptr) return;
  state->cancel();
  std::unique_lock lock(state->mutex);
  if (lent_) state->changed.wait(lock, [state] { return state->has_ended; });
}

int Job::descriptor() const { return state_->event.descriptor(); }

std::vector<std::string> Job::take() {
  State& state = *state_.get();
  const std::lock_guard lock(state.mutex);
  if (!state.has_ended) state.event.silence();
  state.waiting_bytes = 0;
  state.changed.notify_all();
  return std::exchange(state.output, {});
}

bool Job::has_ended() const {
  const std::lock_guard lock(state_->mutex);
  return state_->has_ended;
}

std::string Job::result() const {
  if (!has_ended()) fail(ErrorCode::usage, "The job has not ended.");
  if (state_->failure) throw Error(*state_->failure);
  return state_->result;
}

void Job::cancel() {
  if (State* state = state_.find()) state->cancel();
}

}  // namespace rollmark::python
