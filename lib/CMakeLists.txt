file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(lmprep STATIC ${sources})
add_library(lmprep::lmprep ALIAS lmprep)
set_target_properties(lmprep PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_features(lmprep PUBLIC cxx_std_20)
target_include_directories(lmprep PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(lmprep PRIVATE ${LMPREP_DEPENDENCIES})

# Highway compiles the kernels for AVX-512, AVX2 and no SIMD at all, whatever the compiler's flags.
# On ARM it takes the baseline, NEON; its other targets are left out.
target_compile_definitions(lmprep PRIVATE LMPREP_VERSION="${PROJECT_VERSION}" HWY_COMPILE_ALL_ATTAINABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(lmprep PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|(HWY_AVX3-1))")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(lmprep PRIVATE "HWY_DISABLED_TARGETS=(HWY_NEON-1)")
endif()
# Kernels include themselves once per target, and xxHash is inlined by a macro: a unity build would break both.
file(GLOB_RECURSE standalone CONFIGURE_DEPENDS src/*_kernels.cpp)
set_source_files_properties(${standalone} src/text/splitter.cpp src/output/packed_ids.cpp src/base/hash.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A fused multiply-add would round otherwise than Megatron does, and change the order of a blend.
set_source_files_properties(src/batch/megatron/weights.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# For tests and benchmarks, which look inside.
add_library(lmprep_internals INTERFACE)
target_include_directories(lmprep_internals INTERFACE src)
target_link_libraries(lmprep_internals INTERFACE lmprep fmt::fmt)
