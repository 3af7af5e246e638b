#include "base/leftovers.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <list>

#include "base/progress.hpp"

namespace assay::base {
namespace {

// The list is null until main() calls remove_leftovers_on_signals(), and is never destroyed.
std::list<std::string>* leftovers = nullptr;
std::atomic_flag are_leftovers_locked;

void lock_leftovers() {
  while (are_leftovers_locked.test_and_set()) ::sched_yield();
}

// The signal handler takes the lock too. So its holder takes no signal, and allocates nothing,
// since the interrupted thread may hold the allocator's lock.
class LeftoversLock {
 public:
  LeftoversLock() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &mask_);
    lock_leftovers();
  }
  LeftoversLock(const LeftoversLock&) = delete;
  LeftoversLock& operator=(const LeftoversLock&) = delete;
  ~LeftoversLock() {
    are_leftovers_locked.clear();
    ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_ = {};
};

// std::filesystem::remove_all() allocates, which a signal handler must not. A child process may
// still be writing into a folder, so the removal is tried again.
void remove_in_handler(int parent, const char* name) {
  constexpr int kAttempts = 8;
  if (::unlinkat(parent, name, 0) == 0) return;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const int folder = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    alignas(dirent64) std::array<char, 4096> bytes;
    for (ssize_t size = 0;
         (size = ::syscall(SYS_getdents64, folder, bytes.data(), bytes.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&bytes[at]);
        if (const std::string_view inner = entry->d_name; inner != "." && inner != "..")
          remove_in_handler(folder, entry->d_name);
        at += entry->d_reclen;
      }
    }
    ::close(folder);
    if (::unlinkat(parent, name, AT_REMOVEDIR) == 0) return;
  }
}

// The lock is never released, so no other thread makes another file.
void remove_leftovers_and_die(int signal) {
  lock_leftovers();
  for (const std::string& path : *leftovers) remove_in_handler(AT_FDCWD, path.c_str());
  if (is_progress_shown) {
    constexpr std::string_view kEraseLine = "\r\x1b[K";
    [[maybe_unused]] const ssize_t ignored =
        ::write(STDERR_FILENO, kEraseLine.data(), kEraseLine.size());
  }
  ::signal(signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::raise(signal);
  ::_exit(128 + signal);  // The first process of a container does not die of its own signal.
}

}  // namespace

void remove_leftovers_on_signals() {
  leftovers = new std::list<std::string>;
  struct sigaction action = {};
  action.sa_handler = remove_leftovers_and_die;
  ::sigfillset(&action.sa_mask);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    // A signal that is already ignored, as under nohup, stays ignored.
    struct sigaction before = {};
    if (::sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
      ::sigaction(signal, &action, nullptr);
  }
}

int make_leftover(std::string& path, int (*create)(char* path)) {
  if (leftovers == nullptr) return create(path.data());
  std::list<std::string> entry = {path};
  const LeftoversLock lock;
  const int result = create(path.data());
  std::ranges::copy(path, entry.front().begin());
  if (result >= 0) leftovers->splice(leftovers->begin(), entry);
  return result;
}

void forget_leftover(const std::string& path) {
  if (leftovers == nullptr) return;
  std::list<std::string> entry;  // It is freed after the lock has been released.
  const LeftoversLock lock;
  if (const auto found = std::ranges::find(*leftovers, path); found != leftovers->end())
    entry.splice(entry.begin(), *leftovers, found);
}

Leftover::Leftover(std::string path) : path_(std::move(path)) {
  make_leftover(path_, [](char* /*path*/) { return 0; });
}

}  // namespace assay::base
