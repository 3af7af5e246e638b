// Classes the calls of HIP, AMD's interface.
#pragma once

#include "run/api.hpp"

namespace assay::run::hip {

const Api& api();

}  // namespace assay::run::hip
