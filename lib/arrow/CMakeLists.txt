# The module that reads and writes Parquet and Arrow, and parses CSV: see src/io/arrow/module.hpp.
include(${PROJECT_SOURCE_DIR}/cmake/arrow.cmake)
if(NOT LMPREP_ARROW_LIBRARIES)
  message(WARNING "Apache Arrow was not found, so this lmprep will refuse Parquet, Arrow, CSV and TSV files. "
                  "Run 'tools/install-dependencies build', or pass -DLMPREP_BUILD_ARROW=OFF.")
  return()
endif()

set(module_folder lib/lmprep)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lmprep_arrow MODULE ${sources})
target_include_directories(lmprep_arrow PRIVATE ../src)
target_include_directories(lmprep_arrow SYSTEM PRIVATE ${LMPREP_ARROW_HEADERS})
target_link_libraries(lmprep_arrow PRIVATE ${LMPREP_ARROW_LIBRARIES})
target_compile_definitions(lmprep_arrow PRIVATE LMPREP_VERSION="${PROJECT_VERSION}")
# As one unit, because nearly all of its time to compile is Arrow's headers.
set_target_properties(lmprep_arrow PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${module_folder})

# CMake makes a run path of a link directory, and by that any program that links the library finds the module.
# A run path is searched for every library at every start, so a target that lies beside the module has none.
add_dependencies(lmprep lmprep_arrow)
set(needs_path $<NOT:$<BOOL:$<TARGET_PROPERTY:LMPREP_BESIDE_MODULE>>>)
target_link_directories(lmprep INTERFACE $<BUILD_INTERFACE:$<${needs_path}:${PROJECT_BINARY_DIR}/${module_folder}>>
                        $<INSTALL_INTERFACE:${module_folder}>)

if(NOT LMPREP_INSTALL)
  return()
endif()
if(SKBUILD)
  set(module_folder lmprep/${module_folder})
endif()
install(TARGETS lmprep_arrow DESTINATION ${module_folder})
install(FILES ${LMPREP_ARROW_NOTICES} DESTINATION ${module_folder}/apache-arrow)
# pyarrow's two libraries are copied along. For a wheel, auditwheel does that, and renames them.
if(LMPREP_ARROW_HEADERS AND NOT SKBUILD)
  install(FILES ${LMPREP_ARROW_LIBRARIES} DESTINATION ${module_folder})
  set_target_properties(lmprep_arrow PROPERTIES INSTALL_RPATH $ORIGIN)
else()
  set_target_properties(lmprep_arrow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH "${LMPREP_ARROW_FOLDER}")
endif()
