#include "sandbox/shell_command.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/strings.h"

namespace rollmark {
namespace {

constexpr std::size_t shown_bytes = 2000;

/// The first part waits for the end of the lifeline, which comes also if this program is killed.
constexpr const char* watched_command =
    "(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec /bin/sh -c \"$1\" 3<&-";

std::vector<std::string> environment_with(std::vector<std::string> variables) {
  const std::size_t own = variables.size();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = split(*entry, '=')[0];
    const auto has_name = [name](const std::string& one) { return split(one, '=')[0] == name; };
    if (std::ranges::none_of(std::span(variables).first(own), has_name))
      variables.emplace_back(*entry);
  }
  return variables;
}

/// A process that has left its group still has the variables that it started with.
void kill_marked(const std::string& mark) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto id = parse_number<pid_t>(entry.path().filename().native());
    if (!id) continue;
    std::ifstream variables(entry.path() / "environ");
    for (std::string variable; std::getline(variables, variable, '\0');) {
      if (variable == mark) kill(*id, SIGKILL);
    }
  }
}

}  // namespace

ShellCommand::ShellCommand(const std::string& line, const std::vector<std::string>& variables,
                           const Descriptor& input, const Descriptor* output) {
  std::random_device device;
  mark_ = fmt::format("ROLLMARK_COMMAND_{:08x}{:08x}=1", device(), device());
  std::vector<std::string> marked = variables;
  marked.push_back(mark_);
  auto [from_output, to_output] = open_pipe();
  auto [from_errors, to_errors] = open_pipe();
  auto [their_end, our_end] = open_pipe();
  output_.pipe = std::move(from_output);
  errors_.pipe = std::move(from_errors);
  lifeline_ = std::move(our_end);
  process_.emplace(
      Command{.words = {"/bin/sh", "-c", watched_command, "sh", line},
              .environment = environment_with(std::move(marked)),
              .descriptors = {input.number(), (output != nullptr ? *output : to_output).number(),
                              to_errors.number(), their_end.number()}});
}

ShellCommand::~ShellCommand() {
  process_.reset();
  kill_marked(mark_);
}

void ShellCommand::read_output() {
  // A command that writes without end must not keep its caller here.
  constexpr int most_reads = 64;
  for (Stream* stream : {&output_, &errors_}) {
    for (int reads = 0; reads < most_reads && stream->pipe.number() >= 0; ++reads) {
      pollfd wanted{.fd = stream->pipe.number(), .events = POLLIN, .revents = 0};
      if (poll(&wanted, 1, 0) <= 0) break;
      read_some(stream->pipe, stream->text);
      if (stream->text.size() > 2 * kept_bytes)
        stream->text.erase(0, stream->text.size() - kept_bytes);
    }
  }
}

bool ShellCommand::has_ended(double within_seconds) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::duration<double>(within_seconds);
  while (!status_ && Clock::now() < end) {
    std::array wanted{pollfd{output_.pipe.number(), POLLIN, 0},
                      pollfd{errors_.pipe.number(), POLLIN, 0}};
    poll(wanted.data(), wanted.size(), 10);
    status_ = process_->status();
    read_output();
  }
  return status_.has_value();
}

std::string ShellCommand::last_errors() const {
  const std::string_view text = trimmed(errors_.text);
  return text.empty() ? "nothing"
                      : std::string(text.substr(text.size() - std::min(text.size(), shown_bytes)));
}

}  // namespace rollmark
