# One static library for each layer, linked to the layer above it alone.
function(assay_add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(assay_${name} STATIC ${sources})
  target_link_libraries(assay_${name} PUBLIC ${ARGN})
endfunction()

assay_add_layer(base fmt::fmt PkgConfig::XXHASH Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(assay_base PUBLIC . "${PROJECT_SOURCE_DIR}/include")
assay_add_layer(binary assay_base PRIVATE
  PkgConfig::ZSTD PkgConfig::LZ4 PkgConfig::DW PkgConfig::RE2 ${IBERTY_LIBRARY})
assay_add_layer(sass assay_binary)
