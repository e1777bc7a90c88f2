// Lets the interpreter end while other threads are in our code.
#pragma once

#include <functional>
#include <stop_token>

namespace rollmark::python {

/// Call it once. From then on, the interpreter's end stops all work, and waits briefly for it:
/// the program's static objects must outlive their users.
void watch_for_exit();
std::stop_token exit_token();

/// The interpreter's end waits while one exists.
class Busy {
 public:
  Busy();
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy();
};

/// Runs short work while Python's other threads go on.
void without_gil(const std::function<void()>& work);

}  // namespace rollmark::python
