file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)

# These run once for a job or a file, and never for a row or a token. -O1 compiles them much sooner.
set(cold_paths
    "options/" "stages/(joining|ledger|planning|running|sealed|shard|stage)" "io/(find/|publishing/|staging)"
    "dataset/(compatibility/|resolve/|manifest|names|view|recorded)" "output/(output_set|provenance)" "rows/stored"
    "tokenizer/files/(folder_settings|hub_cache|side_files|tokenizer_classes)"
    "jobs/(verify/verify|merge/|learn/tokenizer_folder|select/(inputs|outputs)|[a-z]+/(plan|stages|option_checks))")
set(cold_sources)
foreach(path IN LISTS cold_paths)
  set(matching ${sources})
  list(FILTER matching INCLUDE REGEX "/lib/src/${path}[^.]*.cpp$")
  list(APPEND cold_sources ${matching})
endforeach()
list(REMOVE_ITEM sources ${cold_sources})
add_library(lmprep_cold OBJECT ${cold_sources})
target_compile_options(lmprep_cold PRIVATE $<$<CONFIG:Release>:-O1>)

add_library(lmprep STATIC ${sources} $<TARGET_OBJECTS:lmprep_cold>)
add_library(lmprep::lmprep ALIAS lmprep)
foreach(target lmprep lmprep_cold)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
  target_link_libraries(${target} PRIVATE ${LMPREP_DEPENDENCIES})
  target_compile_definitions(${target} PRIVATE LMPREP_VERSION="${PROJECT_VERSION}")
endforeach()

# Highway compiles the kernels for AVX-512, AVX2 and no SIMD at all, whatever the compiler's flags.
# On ARM it takes the baseline, NEON; its other targets are left out.
target_compile_definitions(lmprep PRIVATE HWY_COMPILE_ALL_ATTAINABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(lmprep PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|(HWY_AVX3-1))")
  set_source_files_properties(src/base/hash_avx2_kernels.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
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
