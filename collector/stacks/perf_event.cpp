#include "collector/stacks/perf_event.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "collector/journal.hpp"
#include "collector/stacks/next_function.hpp"

namespace assay::collector {

bool PerfEvent::open(perf_event_attr wanted, int signal) {
  wanted.size = sizeof wanted;
  const auto event =
      static_cast<int>(::syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  if (event < 0) return false;
  const f_owner_ex owner = {F_OWNER_TID, static_cast<pid_t>(thread_id())};
  // With very many threads, the events would use up the program's descriptors.
  rlimit limit = {};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (std::cmp_greater(event, limit.rlim_cur / 2) || ::ioctl(event, PERF_EVENT_IOC_ID, &id_) != 0 ||
      ::fcntl(event, F_SETOWN_EX, &owner) != 0 || ::fcntl(event, F_SETSIG, signal) != 0 ||
      ::fcntl(event, F_SETFL, O_ASYNC) != 0) {
    ::close(event);
    return false;
  }
  descriptor_ = event;
  return true;
}

void PerfEvent::close() {
  if (is_open()) ::close(descriptor_);
  descriptor_ = -1;
}

bool PerfEvent::is_open() const {
  std::uint64_t id = 0;
  return descriptor_ >= 0 && ::ioctl(descriptor_, PERF_EVENT_IOC_ID, &id) == 0 && id == id_;
}

std::int64_t PerfEvent::count() const {
  std::int64_t events = 0;
  return is_open() && ASSAY_NEXT(read)(descriptor_, &events, sizeof events) == sizeof events
             ? events
             : -1;
}

void PerfEvent::set_signal(int signal) const {
  if (is_open()) ::fcntl(descriptor_, F_SETSIG, signal);
}

}  // namespace assay::collector
