// Knows the calls of MPI that the collector records. None of them waits for a GPU or starts work.
#pragma once

#include "run/api.hpp"

namespace assay::run::mpi {

const Api& api();

inline bool is_call(std::string_view name) { return name.starts_with("MPI_"); }

// Whether the collector may join several calls of this name into one.
bool is_poll(std::string_view call);

}  // namespace assay::run::mpi
