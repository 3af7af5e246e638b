// Knows the calls of OpenCL.
#pragma once

#include "run/api.hpp"

namespace assay::run::opencl {

const Api& api();

}  // namespace assay::run::opencl
