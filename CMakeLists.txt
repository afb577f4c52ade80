cmake_minimum_required(VERSION 3.21)
project(lmprep VERSION 0.3.0 DESCRIPTION "Turns text corpora into training data" LANGUAGES C CXX)

option(LMPREP_BUILD_TOOL "Build the lmprep command" ${PROJECT_IS_TOP_LEVEL})
option(LMPREP_BUILD_PYTHON "Build the Python module (needs nanobind in Python_EXECUTABLE)" OFF)
option(LMPREP_BUILD_ARROW "Build the module for Parquet and Arrow files, if Arrow is found" ON)
option(LMPREP_INSTALL "Define what cmake --install and CPack install" ${PROJECT_IS_TOP_LEVEL})
option(LMPREP_BUILD_TESTS "Build the tests" OFF)
option(LMPREP_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(LMPREP_BUILD_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
option(LMPREP_WARNINGS_AS_ERRORS "Treat the compiler's warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Options structs are filled by name and leave the rest to their defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers
                    $<$<BOOL:${LMPREP_WARNINGS_AS_ERRORS}>:-Werror>)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC 12 sees overlaps in "literal" + std::string
endif()
# From fmt 12.2 on, <fmt/core.h> declares fmt::format only with this. <fmt/format.h> is slower to compile in fmt 9.
add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)

add_link_options(LINKER:--as-needed)  # each library that is loaded adds to the start of every task

include(cmake/dependencies.cmake)
add_subdirectory(lib)
if(LMPREP_BUILD_ARROW)
  add_subdirectory(lib/arrow)
endif()
if(LMPREP_BUILD_TOOL)
  add_subdirectory(tools/lmprep)
endif()
if(LMPREP_BUILD_PYTHON)
  add_subdirectory(lib/python)
endif()
if(LMPREP_INSTALL)
  include(cmake/install.cmake)
endif()
if(LMPREP_BUILD_TESTS OR LMPREP_BUILD_FUZZERS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LMPREP_BUILD_TESTS)
  add_executable(consumer examples/consumer/consumer.cpp)
  target_link_libraries(consumer PRIVATE lmprep::lmprep)
endif()
if(LMPREP_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
