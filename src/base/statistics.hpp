#pragma once

#include <span>
#include <vector>

namespace assay::base {

// Of at least one value.
double median(std::vector<double> values);

// Student's t: the value that |t| stays under with this probability.
double t_quantile(double confidence, std::size_t degrees_of_freedom);

struct Estimate {
  double mean = 0;
  double low = 0;
  double high = 0;
};

// Of at least two values.
Estimate mean_with_interval(std::span<const double> values, double confidence);

}  // namespace assay::base
