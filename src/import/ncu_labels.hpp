#pragma once

#include <string>
#include <string_view>

namespace assay::importer {

// The metric behind a label of ncu's details page, or the label itself. `unit` is a base unit.
std::string metric_labelled(std::string_view label, std::string_view unit);

}  // namespace assay::importer
