#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "native/event_fd.h"

namespace rollmark::python {

/// Calls from our threads to the user's Python functions. A thread of Python's takes them and
/// brings the answers, so a function that hangs can be left behind. Thread-safe.
class Mailbox : public std::enable_shared_from_this<Mailbox> {
 public:
  /// Returns the function's number. A call's time counts from when it is taken.
  int add_function(int concurrency, double seconds);

  /// The future throws if the function does, at the time limit, and on `stop`. Dropping it
  /// withdraws the call.
  std::future<std::string> ask(int function, std::string request, std::stop_token stop);

  struct Call {
    std::uint64_t id;
    int function;
    std::string request;
  };
  struct Mail {
    std::vector<Call> calls;
    /// Calls that were taken, and whose answers are no longer wanted.
    std::vector<std::uint64_t> withdrawn;
  };
  /// Readable while there is mail.
  int descriptor() const { return event_.descriptor(); }
  /// Also ends the calls that are overdue, so call it often.
  Mail take();
  void answer(std::uint64_t id, std::string text, bool has_failed);
  /// Cancels all calls, also later ones.
  void close();

  /// What the user should know. Only the latest are kept.
  void note(const std::string& line);
  std::deque<std::string> take_notes();

 private:
  struct Entry;
  struct Function {
    int room;
    double seconds;
    std::deque<std::shared_ptr<Entry>> waiting{};
  };

  std::string await(Entry& entry, const std::stop_token& stop);
  void free_place(const Entry& entry);
  void withdraw(Entry& entry, std::string reason, ErrorCode code);

  EventFd event_;
  std::mutex mutex_;
  std::deque<Function> functions_;
  std::map<std::uint64_t, std::shared_ptr<Entry>> running_;
  std::vector<std::uint64_t> withdrawn_;
  std::uint64_t calls_ = 0;
  bool is_closed_ = false;
  std::deque<std::string> notes_;
};

}  // namespace rollmark::python
