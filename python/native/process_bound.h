#pragma once

#include <unistd.h>

#include <memory>

#include "base/fail.h"

namespace rollmark::python {

/// Holds something that has threads or locks. A forked child has none of those threads, so there it
/// can be neither used nor destroyed.
template <typename Value>
class ProcessBound {
 public:
  explicit ProcessBound(std::shared_ptr<Value> value)
      : value_(new std::shared_ptr<Value>(std::move(value))) {}
  ProcessBound(const ProcessBound&) = delete;
  ProcessBound& operator=(const ProcessBound&) = delete;
  ~ProcessBound() {
    if (is_here()) delete value_;
  }

  bool is_here() const { return getpid() == process_; }
  /// Null in a forked child.
  Value* find() const { return is_here() ? value_->get() : nullptr; }

  const std::shared_ptr<Value>& get() const {
    if (is_here()) return *value_;
    fail(ErrorCode::usage,
         "This Runner was made before a fork, and its threads stayed in the parent. Make a new one "
         "in this process.");
  }
  Value* operator->() const { return get().get(); }

 private:
  std::shared_ptr<Value>* value_;
  pid_t process_ = getpid();
};

}  // namespace rollmark::python
