find_package(CLI11 REQUIRED)
# Header-only: its shared library is not in every distribution, and only one file uses it.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

# An object library, so that the linker keeps the commands, which nothing names, and so that the tests can link
# the same tool with faults injected.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lmprep_tool_objects OBJECT ${sources})
target_link_libraries(lmprep_tool_objects PUBLIC lmprep::lmprep CLI11::CLI11 fmt::fmt
                                                 nlohmann_json::nlohmann_json Threads::Threads)

# The work is done in the library, and the parsers here take long to optimise.
target_compile_options(lmprep_tool_objects PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(lmprep_tool_objects PRIVATE .)
target_include_directories(lmprep_tool_objects SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})

add_executable(lmprep_tool)
target_link_libraries(lmprep_tool PRIVATE lmprep_tool_objects)
set_target_properties(lmprep_tool PROPERTIES OUTPUT_NAME lmprep)
set_target_properties(lmprep_tool PROPERTIES LMPREP_BESIDE_MODULE ON)
