// Numbers a program's devices and queues. It turns profiling on in every queue, and hides that from
// a program which did not ask for it.
#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "collector/opencl/driver.hpp"

namespace assay::collector::opencl {

class Queues {
 public:
  struct Place {
    std::uint32_t device = 0;
    std::uint32_t stream = 0;
  };

  explicit Queues(Host& host) : host_(host) {}

  // Calls the real function that makes a queue, and returns the queue.
  Word make(void* real, const NamedArguments& arguments);

  Place place_of(Word queue);

  // Returns the context's first device, and the process's first queue.
  Place place_of_context(Word context);

  // These take the arguments of clGetCommandQueueInfo and clGetEventProfilingInfo. They return the
  // call's result if profiling must be hidden from it.
  std::optional<int> describe(const Arguments& arguments);
  std::optional<int> time_event(const Arguments& arguments);

 private:
  struct Queue {
    Place place;
    bool hides_profiling = false;
    std::vector<Word> asked;  // the list of properties that the program gave, if any
  };

  Queue& enter(Word queue);
  std::uint32_t number_of(Word device);

  Host& host_;
  std::mutex mutex_;
  std::unordered_map<Word, Queue> queues_;
  std::unordered_map<Word, std::uint32_t> devices_;
  std::uint32_t queue_count_ = 0;
};

}  // namespace assay::collector::opencl
