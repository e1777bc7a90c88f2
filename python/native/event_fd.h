#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstring>

#include "base/fail.h"

namespace rollmark::python {

/// A descriptor that is readable after `ring`. Python waits on it with poll or with asyncio, so it
/// never blocks in our code, and our threads never take its lock.
class EventFd {
 public:
  EventFd() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (descriptor_ < 0) fail(ErrorCode::system, "cannot open a file: {}", std::strerror(errno));
  }
  EventFd(const EventFd&) = delete;
  EventFd& operator=(const EventFd&) = delete;
  ~EventFd() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void ring() const { eventfd_write(descriptor_, 1); }
  void silence() const {
    eventfd_t rings = 0;
    eventfd_read(descriptor_, &rings);
  }

 private:
  int descriptor_;
};

}  // namespace rollmark::python
