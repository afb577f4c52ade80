# For find_package(lmprep). The library is static, so whoever links it also links its dependencies.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/lmprep-targets.cmake)
