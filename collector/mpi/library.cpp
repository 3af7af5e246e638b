#include "collector/mpi/library.hpp"

#include <numeric>
#include <stdexcept>

#include "collector/libraries.hpp"
#include "collector/stacks/next_function.hpp"

namespace assay::collector::mpi {
namespace {

// Calls a function of MPI that only answers a question.
template <SymbolName kName>
void ask(const Arguments& arguments) {
  static NextSymbol next(kName.letters.data());
  if (next.get() == nullptr || static_cast<int>(call_with(next.get(), arguments)) != 0)
    throw std::runtime_error(kName.letters.data());
}

template <SymbolName kName, class Answer = int>
Answer answer_about(Word subject) {
  Answer answer = 0;
  ask<kName>({subject, as_word(&answer)});
  return answer;
}

// A program has its own copies of the variables that it uses, and the library then uses those.
Handle variable(const char* name) {
  void* found = nullptr;
  return as_word(find_symbol(found, name) ? found : find_beyond_guest(name));
}

}  // namespace

std::optional<Library> Library::recognise() {
  // The common interface of MPI 5 is built from the same sources, with other handles.
  if (file_holding(find_beyond_guest("PMPI_Comm_rank")).starts_with("libmpi_abi"))
    return std::nullopt;
  Library library;
  library.world_ = variable("ompi_mpi_comm_world");
  library.is_open_mpi_ = library.world_ != 0;
  if (library.is_open_mpi_) {
    library.self_ = variable("ompi_mpi_comm_self");
    library.null_ = variable("ompi_mpi_comm_null");
    library.byte_ = variable("ompi_mpi_byte");
    return library;
  }
  // MPICH's binary interface, which Intel MPI, MVAPICH and Cray's share, fixes these.
  if (variable("MPIR_Dup_fn") == 0) return std::nullopt;
  library.world_ = 0x44000000;
  library.self_ = 0x44000001;
  library.null_ = 0x04000000;
  library.byte_ = 0x4c00010d;
  return library;
}

Received Library::read_status(Word statuses, std::size_t index) const {
  const Word status = statuses + index * status_bytes();
  const int* fields = as_pointer<const int>(status) + (is_open_mpi_ ? 0 : 2);
  Received received = {fields[0], fields[1], 0, answer_about<"PMPI_Test_cancelled">(status) != 0};
  ask<"PMPI_Get_elements_x">({status, byte_, as_word(&received.bytes)});
  return received;
}

std::int64_t Library::size_of(Handle type) const {
  return answer_about<"PMPI_Type_size_x", std::int64_t>(handle(type));
}

int Library::rank_in(Handle communicator) const {
  return answer_about<"PMPI_Comm_rank">(handle(communicator));
}

int Library::ranks_of(Handle communicator) const {
  return answer_about<"PMPI_Comm_size">(handle(communicator));
}

bool Library::joins_two_groups(Handle communicator) const {
  return answer_about<"PMPI_Comm_test_inter">(handle(communicator)) != 0;
}

std::vector<int> Library::members_of(Handle communicator, bool of_other_group) const {
  Handle group = of_other_group ? answer_about<"PMPI_Comm_remote_group", Handle>(communicator)
                                : answer_about<"PMPI_Comm_group", Handle>(communicator);
  Handle all = answer_about<"PMPI_Comm_group", Handle>(world_);
  std::vector<int> own(answer_about<"PMPI_Group_size">(group));
  std::iota(own.begin(), own.end(), 0);
  std::vector<int> members(own.size());
  ask<"PMPI_Group_translate_ranks">(
      {group, own.size(), as_word(own.data()), all, as_word(members.data())});
  ask<"PMPI_Group_free">({as_word(&group)});
  ask<"PMPI_Group_free">({as_word(&all)});
  return members;
}

}  // namespace assay::collector::mpi
