include("${CMAKE_CURRENT_LIST_DIR}/AssayTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AssayAddCheck.cmake")

# Have CMake describe the build, for `assay targets` and assay::BuildTree. Before CMake 3.27 this
# takes effect from the second configuration.
if(COMMAND cmake_file_api)
  cmake_file_api(QUERY API_VERSION 1 CODEMODEL 2 CACHE 2 TOOLCHAINS 1)
elseif(NOT CMAKE_SCRIPT_MODE_FILE)
  foreach(_assay_kind codemodel-v2 cache-v2 toolchains-v1)
    file(WRITE "${CMAKE_BINARY_DIR}/.cmake/api/v1/query/client-assay/${_assay_kind}" "")
  endforeach()
endif()
