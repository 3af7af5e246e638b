// Holds one thread's event of perf, which sends that thread a signal whenever a period has passed.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace assay::collector {

class PerfEvent {
 public:
  // Returns false, with errno set, if the kernel refuses.
  bool open(perf_event_attr wanted, int signal);
  void close();

  // The program may have closed the descriptor, and opened something else.
  [[nodiscard]] bool is_open() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Returns the number of events so far, or -1.
  [[nodiscard]] std::int64_t count() const;
  void set_signal(int signal) const;

 private:
  int descriptor_ = -1;
  std::uint64_t id_ = 0;
};

}  // namespace assay::collector
