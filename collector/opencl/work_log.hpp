// Keeps the events of enqueued work until it is done, and then writes it with the host's times.
//
// The collector's own thread reads the events. A callback for each would cost more than a launch.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <variant>

#include "collector/opencl/driver.hpp"

namespace assay::collector::opencl {

using WorkRecord = std::variant<chunk::Kernel, chunk::Transfer>;

class WorkLog {
 public:
  explicit WorkLog(Host& host) : host_(host) {}

  // Takes over one reference to `event`. The record has all but its times.
  void add(const WorkRecord& record, Word event, const chunk::Call& call);

  // Writes the work that is done. The last time, it waits a little, and writes all.
  void write_finished(bool is_last);

 private:
  struct Pending {
    WorkRecord record;
    Word event = 0;
    std::int64_t called = 0;
    std::int64_t returned = 0;
  };

  // Returns the oldest work of a queue, with the device's times, up to the first that is not done.
  static std::vector<Pending> take_finished(std::deque<Pending>& queue);
  void move_to_host_clock(std::vector<Pending>& finished);
  void write(const Pending& pending);
  bool write_round();

  Host& host_;
  std::mutex added_mutex_;
  std::vector<Pending> added_;

  std::mutex queues_mutex_;
  std::map<std::uint32_t, std::deque<Pending>> queues_;
  std::map<std::uint32_t, std::int64_t> offsets_;  // from each device's clock to the host's
};

}  // namespace assay::collector::opencl
