// Gives the collector memory outside the program's heap. A lasting block at the top of that heap
// stops malloc() from trimming it, which spares the program page faults that it has when alone.
#pragma once

#include <memory_resource>

namespace assay::collector {

// Returns a source of whole pages, which any thread and any signal handler may use.
std::pmr::memory_resource* own_pages();

}  // namespace assay::collector
