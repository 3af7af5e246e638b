# Gives a target the function source_digest(), which tells this build's analyses from any other's.
# Included, this file defines the CMake function; run as a script, it writes the source.

function(assay_list_digested_sources result root)
  set(globs "")
  foreach(layer base binary structure run analysis)
    list(APPEND globs "${root}/${layer}/*.cpp" "${root}/${layer}/*.hpp" "${root}/${layer}/*.inc")
  endforeach()
  file(GLOB_RECURSE found ${ARGN} ${globs})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  assay_list_digested_sources(sources "${ROOT}")
  set(digests "")
  foreach(source IN LISTS sources)
    file(SHA1 "${source}" digest)
    string(APPEND digests "${digest}")
  endforeach()
  string(SHA1 digest "${digests}")
  file(WRITE "${OUTPUT}" "#include <string_view>
namespace assay::run {
std::string_view source_digest();
std::string_view source_digest() { return \"${digest}\"; }
}
")
  return()
endif()

function(assay_add_source_digest target)
  set(root "${PROJECT_SOURCE_DIR}/src")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/source_digest.cpp")
  assay_list_digested_sources(sources "${root}" CONFIGURE_DEPENDS)
  add_custom_command(OUTPUT "${output}" DEPENDS ${sources} VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${root}" "-DOUTPUT=${output}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  target_sources(${target} PRIVATE "${output}")
  set_source_files_properties("${output}" PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()
