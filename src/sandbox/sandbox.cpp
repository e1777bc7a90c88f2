#include "sandbox/sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <utility>

#include "base/machine.h"
#include "sandbox/file_count.h"

namespace rollmark {
namespace {

using std::string_literals::operator""s;

#if defined(__x86_64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
#endif

/// Not all of /usr, where containers often have their users' files.
const std::vector<std::string> system_libraries{"/lib",
                                                "/lib64",
                                                "/usr/lib",
                                                "/usr/lib64",
                                                "/etc/ld.so.cache",
                                                "/etc/alternatives",
                                                "/usr/share/zoneinfo"};

/// The same on every architecture, and too new for some headers.
constexpr std::uint32_t setxattrat_number = 463;

/// Each is refused with EPERM.
const std::vector<std::uint32_t> refused_calls{
    // Root is exempt from a limit on processes, and each would have its own limit on memory.
    SYS_clone, SYS_clone3, SYS_io_uring_setup,
#ifdef SYS_fork
    SYS_fork, SYS_vfork,
#endif
    // Memory that no limit counts.
    SYS_memfd_create, SYS_shmget, SYS_msgget, SYS_semget, SYS_unshare,
    // A file's attributes, which the size of its folder leaves out.
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, setxattrat_number,
    // What namespaces do not hide: a virtual machine's sockets, the user's keys, the kernel's log.
    SYS_socket, SYS_keyctl, SYS_add_key, SYS_request_key, SYS_syslog,
    // bubblewrap's own process has none of the limits.
    SYS_ptrace, SYS_process_vm_writev};

/// A seccomp program, as the bytes that bubblewrap loads.
std::string call_filter() {
  // From here, the numbers are those of the x32 interface.
  constexpr std::uint32_t other_numbers = 0x40000000;
  const sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  std::vector<sock_filter> program{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 1, 0),
                                   refuse,
                                   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, other_numbers, 0, 1),
                                   refuse};
  for (const std::uint32_t number : refused_calls) {
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1));
    program.push_back(refuse);
  }
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

}  // namespace

Command Sandbox::around(Command command, std::string_view started) const {
  std::vector<std::string> words{bwrap};
  const auto add = [&words](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };
  add({"--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534"});
  add({"--hostname", "sandbox", "--cap-drop", "ALL", "--die-with-parent", "--seccomp", "3"});
  add({"--size", std::to_string(scratch_bytes), "--tmpfs", "/tmp", "--chdir", "/tmp"});
  for (const auto* paths : {&system_libraries, &visible}) {
    for (const std::string& path : *paths) add({"--ro-bind-try", path, path});
  }
  // All of /proc that libraries such as MKL need. A real one cannot be mounted in most containers.
  add({"--symlink", command.words[0], "/proc/self/exe"});
  // OpenMP warns in the code's output unless it can write a little to /dev/shm.
  add({"--dev", "/dev", "--size", "1048576", "--tmpfs", "/dev/shm"});
  add({"--remount-ro", "/dev", "--remount-ro", "/"});
  // Set only inside, where they cannot change how bubblewrap itself is loaded.
  for (const std::string& variable : std::exchange(command.environment, {})) {
    const std::size_t equals = variable.find('=');
    add({"--setenv", variable.substr(0, equals), variable.substr(equals + 1)});
  }
  add({"--info-fd", "4", "--"});
  command.words.insert(command.words.begin(), words.begin(), words.end());
  command.second_input = call_filter();
  command.has_third_output = true;
  const auto files = std::make_shared<FileCount>(std::string(started));
  command.may_go_on = [files, most = most_files](const std::string& output) {
    return files->count(output) <= most;
  };
  return command;
}

std::string find_bwrap() {
  for (const std::string& name : {"bwrap"s, bundled_file("bwrap"), ROLLMARK_BWRAP ""s}) {
    if (std::string found = find_program(name); !found.empty()) return found;
  }
  return "";
}

}  // namespace rollmark
