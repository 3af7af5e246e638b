#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace assay::base {

// The cores this process may use, or ASSAY_JOBS.
std::size_t worker_count();

// Calls work(0) to work(count - 1) on all cores. Raises the error of the lowest index that failed.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

// Told how far long work has come, from any thread.
using Progress = std::function<void(std::string_view task, std::size_t done, std::size_t total)>;

// parallel_for that reports each finished index as part of `task`.
void parallel_for(std::size_t count, const Progress& progress, std::string_view task,
                  const std::function<void(std::size_t)>& work);

}  // namespace assay::base
