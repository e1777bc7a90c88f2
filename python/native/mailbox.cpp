#include "native/mailbox.h"

#include <condition_variable>
#include <optional>
#include <utility>

#include "rollout/reward.h"

namespace rollmark::python {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_notes = 1000;
constexpr const char* closed = "The Runner is closed.";

}  // namespace

struct Mailbox::Entry {
  void end(std::string outcome, std::optional<ErrorCode> code) {
    text = std::move(outcome);
    failure = code;
    ended.notify_all();
  }

  Call call;
  Clock::time_point taken{};
  std::condition_variable_any ended{};
  std::optional<std::string> text{};
  std::optional<ErrorCode> failure{};
};

int Mailbox::add_function(int concurrency, double seconds) {
  const std::lock_guard lock(mutex_);
  functions_.push_back({concurrency, seconds});
  return static_cast<int>(functions_.size()) - 1;
}

std::future<std::string> Mailbox::ask(int function, std::string request, std::stop_token stop) {
  const auto entry = std::make_shared<Entry>();
  // Gives the entry, and withdraws its call when the last copy goes.
  const std::shared_ptr<Entry> ticket(entry.get(), [self = shared_from_this(), entry](Entry*) {
    const std::lock_guard lock(self->mutex_);
    self->withdraw(*entry, "interrupted", ErrorCode::cancelled);
  });
  const std::lock_guard lock(mutex_);
  if (is_closed_) throw Error(ErrorCode::cancelled, closed);
  entry->call = {++calls_, function, std::move(request)};
  functions_.at(function).waiting.push_back(entry);
  event_.ring();
  return deferred([this, ticket, stop = std::move(stop)] { return await(*ticket, stop); });
}

std::string Mailbox::await(Entry& entry, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  entry.ended.wait(lock, stop, [&entry] { return entry.text.has_value(); });
  withdraw(entry, "interrupted", ErrorCode::cancelled);
  if (entry.failure) throw Error(*entry.failure, *entry.text);
  return std::move(*entry.text);
}

Mailbox::Mail Mailbox::take() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  for (auto next = running_.begin(); next != running_.end();) {
    const std::shared_ptr<Entry> entry = next++->second;
    const double limit = functions_[entry->call.function].seconds;
    if (std::chrono::duration<double>(now - entry->taken).count() < limit) continue;
    withdraw(*entry, fmt::format("the function gave no answer in {} s. Raise its timeout.", limit),
             ErrorCode::system);
    free_place(*entry);
  }
  Mail mail{.calls = {}, .withdrawn = std::exchange(withdrawn_, {})};
  for (Function& function : functions_) {
    for (; function.room > 0 && !function.waiting.empty(); function.waiting.pop_front()) {
      const std::shared_ptr<Entry>& entry = function.waiting.front();
      if (entry->text) continue;
      --function.room;
      entry->taken = now;
      running_[entry->call.id] = entry;
      mail.calls.push_back({entry->call.id, entry->call.function, std::move(entry->call.request)});
    }
  }
  event_.silence();
  return mail;
}

void Mailbox::answer(std::uint64_t id, std::string text, bool has_failed) {
  const std::lock_guard lock(mutex_);
  if (!running_.contains(id)) return;
  const std::shared_ptr<Entry> entry = running_[id];
  if (!entry->text)
    entry->end(std::move(text), has_failed ? std::optional(ErrorCode::system) : std::nullopt);
  free_place(*entry);
}

void Mailbox::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (const auto& [id, entry] : running_) withdraw(*entry, closed, ErrorCode::cancelled);
  for (Function& function : functions_) {
    for (const auto& entry : std::exchange(function.waiting, {}))
      withdraw(*entry, closed, ErrorCode::cancelled);
  }
  event_.ring();
}

void Mailbox::free_place(const Entry& entry) {
  running_.erase(entry.call.id);
  ++functions_[entry.call.function].room;
  event_.ring();
}

/// Does nothing to a call that has ended. One that runs keeps its place, since it may go on.
void Mailbox::withdraw(Entry& entry, std::string reason, ErrorCode code) {
  if (entry.text) return;
  if (running_.contains(entry.call.id)) withdrawn_.push_back(entry.call.id);
  entry.end(std::move(reason), code);
  event_.ring();
}

void Mailbox::note(const std::string& line) {
  const std::lock_guard lock(mutex_);
  notes_.push_back(line);
  if (notes_.size() > most_notes) notes_.pop_front();
}

std::deque<std::string> Mailbox::take_notes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notes_, {});
}

}  // namespace rollmark::python
