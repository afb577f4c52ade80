# The library's dependencies, all from the system. tools/install-dependencies installs them.
find_package(Threads REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc data)
find_package(BZip2 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LMPREP_C_LIBRARIES REQUIRED IMPORTED_TARGET libhwy libxxhash libzstd libisal liblzma libarchive
                  libpcre2-8 sentencepiece)

set(LMPREP_DEPENDENCIES Threads::Threads TBB::tbb fmt::fmt nlohmann_json::nlohmann_json ICU::uc ICU::data
                        BZip2::BZip2 simdjson::simdjson PkgConfig::LMPREP_C_LIBRARIES ${CMAKE_DL_LIBS})
