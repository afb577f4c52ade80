find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(lmprep_python NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(lmprep_python PRIVATE lmprep::lmprep Threads::Threads)
# A RUNPATH would hide the interpreter's own libraries. In a conda environment, the module would then load the
# system's older libstdc++, and a later `import torch` would fail.
target_link_options(lmprep_python PRIVATE LINKER:--disable-new-dtags)
# nanobind optimises for size, but every byte of texts= passes through this file.
set_source_files_properties(native/texts.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

# The build folder's python/ holds the whole package, ready for PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/lmprep)
set_target_properties(lmprep_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                               LMPREP_BESIDE_MODULE ON)
file(MAKE_DIRECTORY ${package}/chats ${package}/lib)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/lmprep ${package}/lib/lmprep SYMBOLIC)  # for the Arrow module
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lmprep lmprep/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lmprep/${module} ${package}/${module} SYMBOLIC)
endforeach()
