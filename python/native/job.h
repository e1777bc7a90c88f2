#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "native/process_bound.h"

namespace rollmark::python {

/// Long work on a thread of its own. Destroying the job cancels it.
class Job {
 public:
  /// Hands over a part of the output. It waits while Python is far behind.
  using Emit = std::function<void(std::string_view)>;
  /// Returns the result. It must hold no Python object.
  using Work = std::function<std::string(const Emit&, const std::stop_token&)>;

  /// `lent` is what the work reads of Python's memory. With it, the destructor waits for the work.
  explicit Job(Work work, std::shared_ptr<void> lent = nullptr);
  ~Job();

  /// Readable while there is output to take, and for good once the work has ended.
  int descriptor() const;
  std::vector<std::string> take();
  /// It may have left output to take.
  bool has_ended() const;
  /// Throws what the work threw.
  std::string result() const;
  void cancel();

 private:
  struct State;

  ProcessBound<State> state_;
  std::shared_ptr<void> lent_;
};

}  // namespace rollmark::python
