find_package(benchmark REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(lmprep_benchmarks stages.cpp ${PROJECT_SOURCE_DIR}/tools/lmprep/commands/synthetic_corpus.cpp)
target_include_directories(lmprep_benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/tools/lmprep ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lmprep_benchmarks PRIVATE lmprep_internals benchmark::benchmark ZLIB::ZLIB)
