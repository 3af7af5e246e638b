// Gives HPCToolkit's metrics the names and units that call trees use.
#pragma once

#include <map>

#include "import/hpctoolkit/db_file.hpp"

namespace assay::importer::hpctoolkit {

struct Metrics {
  struct Metric {
    std::string name;
    bool is_common = false;  // Assay's own runs have it too, so it is kept even if it is all zero
  };

  // One of HPCToolkit's values, times `scale`, is added to a metric.
  struct Term {
    std::uint32_t metric = 0;
    double scale = 1;
  };

  std::vector<Metric> all;
  std::vector<std::vector<Term>> terms;  // by the id of an inclusive value in a thread's profile
};

Metrics read_metrics(const DbFile& meta);

}  // namespace assay::importer::hpctoolkit
