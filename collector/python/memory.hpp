// Two ways to read Python's structures: those of the calling thread, and those of another.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include "collector/stacks/safe_memory.hpp"

namespace assay::collector::python {

// A thread's own frames are consistent whenever it calls out of Python.
struct OwnMemory {
  template <class T = Address>
  [[nodiscard]] T read(Address address) const {
    return *pointer_to<const T>(address);
  }
};

// Another thread can unmap a frame between a check and a read, so the kernel makes a copy instead.
class CopiedMemory {
 public:
  // Returns zero if the value cannot be read.
  template <class T = Address>
  [[nodiscard]] T read(Address address) {
    T value = {};
    if (address % sizeof value == 0)
      std::memcpy(&value, &block_at(address).bytes.at(address % kBlockBytes), sizeof value);
    return value;
  }

 private:
  static constexpr std::size_t kBlockBytes = 512;

  struct Block {
    Address first = 0;
    std::array<char, kBlockBytes> bytes = {};
  };

  const Block& block_at(Address address) {
    Block& block = blocks_.at(address / kBlockBytes % blocks_.size());
    const Address first = address - address % kBlockBytes;
    if (block.first == first) return block;
    block = {first};
    const iovec target = {block.bytes.data(), kBlockBytes};
    const iovec source = {pointer_to<void>(first), kBlockBytes};
    ::process_vm_readv(process_, &target, 1, &source, 1, 0);
    return block;
  }

  pid_t process_ = ::getpid();
  std::array<Block, 61> blocks_;
};

}  // namespace assay::collector::python
