// Turns HPCToolkit's tree of contexts into call paths.
#pragma once

#include "import/hpctoolkit/db_file.hpp"
#include "structure/contexts.hpp"

namespace assay::importer::hpctoolkit {

struct Context {
  std::uint32_t parent = 0;    // the id of that context
  structure::NodeId node = 0;  // which gets what was measured here, and not below
  bool is_idle = false;
};

// The contexts by their id. The root has the id 0.
using ContextTree = std::unordered_map<std::uint32_t, Context>;

ContextTree read_contexts(const DbFile& meta, structure::Contexts& paths);

}  // namespace assay::importer::hpctoolkit
