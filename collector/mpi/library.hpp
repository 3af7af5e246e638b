// Asks the program's own MPI about its handles. Open MPI and the family of MPICH lay out their
// handles, constants and statuses differently, and the guest is built against neither.
#pragma once

#include <optional>
#include <vector>

#include "collector/guest/guest.hpp"

namespace assay::collector::mpi {

using Handle = Word;

struct Received {
  int source = 0;
  int tag = 0;
  std::int64_t bytes = 0;
  bool was_cancelled = false;
};

class Library {
 public:
  // Returns nothing if the MPI is of neither kind.
  static std::optional<Library> recognise();

  [[nodiscard]] Handle world() const { return world_; }
  [[nodiscard]] Handle self() const { return self_; }
  [[nodiscard]] bool is_null(Handle communicator) const { return communicator == null_; }
  [[nodiscard]] bool is_nobody(int rank) const { return rank == (is_open_mpi_ ? -2 : -1); }

  // These two give a handle that was passed by value, and one from an array.
  [[nodiscard]] Handle handle(Word argument) const {
    return is_open_mpi_ ? argument : static_cast<std::uint32_t>(argument);
  }
  [[nodiscard]] Handle handle_at(Word array, std::size_t index = 0) const {
    return is_open_mpi_ ? as_pointer<Word>(array)[index] : as_pointer<std::uint32_t>(array)[index];
  }

  [[nodiscard]] bool ignores_status(Word status) const { return status == (is_open_mpi_ ? 0 : 1); }
  [[nodiscard]] std::size_t status_bytes() const { return is_open_mpi_ ? 24 : 20; }
  [[nodiscard]] Received read_status(Word statuses, std::size_t index) const;

  [[nodiscard]] std::int64_t size_of(Handle type) const;
  [[nodiscard]] int rank_in(Handle communicator) const;
  [[nodiscard]] int ranks_of(Handle communicator) const;
  [[nodiscard]] bool joins_two_groups(Handle communicator) const;

  // Returns the world's rank for each member of the own or the other group, or a negative number.
  [[nodiscard]] std::vector<int> members_of(Handle communicator, bool of_other_group) const;

 private:
  bool is_open_mpi_ = false;
  Handle world_ = 0;
  Handle self_ = 0;
  Handle null_ = 0;
  Handle byte_ = 0;
};

}  // namespace assay::collector::mpi
