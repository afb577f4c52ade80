cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

# With -DLMPREP_SOURCE=PATH, lmprep is built as a part of this project instead.
if(LMPREP_SOURCE)
  add_subdirectory(${LMPREP_SOURCE} lmprep)
else()
  find_package(lmprep 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE lmprep::lmprep)
