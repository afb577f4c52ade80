find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lmprep_tool ${sources})
set_target_properties(lmprep_tool PROPERTIES OUTPUT_NAME lmprep)
target_link_libraries(lmprep_tool PRIVATE lmprep::lmprep CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
