include("${CMAKE_CURRENT_LIST_DIR}/AssayTargets.cmake")
