// The buffers that CUPTI fills, within a bound on memory.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace assay::collector {

class BufferPool {
 public:
  explicit BufferPool(std::size_t limit_bytes) : limit_bytes_(limit_bytes) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool() { release_spares(); }

  // Empty at the limit. CUPTI then drops records, and counts them.
  std::span<std::uint8_t> lend();
  void take_back(std::span<std::uint8_t> buffer);
  void release_spares();

  [[nodiscard]] bool has_loans();

 private:
  std::mutex mutex_;
  std::size_t limit_bytes_;
  std::size_t lent_bytes_ = 0;
  std::vector<std::uint8_t*> spares_;  // all large
  std::int64_t last_loan_time_ = 0;
  std::size_t last_loan_bytes_ = 0;
};

}  // namespace assay::collector
