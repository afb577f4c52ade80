# The dependencies from conda-forge, for a machine without root. tools/install-dependencies uses this.
name: lmprep
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - bzip2
  - cli11
  - fmt
  - icu
  - isa-l
  - libarchive
  - libhwy
  - liblzma-devel
  - libparquet>=21,!=25.0.0  # see cmake/arrow.cmake
  - libsentencepiece<0.2.2  # later ones break ties otherwise than Debian's
  - nlohmann_json
  - pcre2
  - simdjson
  - tbb-devel
  - tomlplusplus
  - xxhash
  - zstd
  # To test
  - benchmark
  - doctest
  - python=3.13
  - time
  - zlib
