# Finds Apache Arrow's C++ libraries: an installed package, as conda's, or else those inside pyarrow, since
# Debian has none. Sets LMPREP_ARROW_LIBRARIES, and for pyarrow's also its FOLDER, HEADERS and NOTICES.
set(LMPREP_PYARROW "" CACHE PATH "A pyarrow folder to take Arrow from (default: the one in build/venv)")

if(NOT LMPREP_PYARROW)
  # Not from a conda environment that is merely on the PATH: its C++ runtime and protobuf clash with the system's.
  find_package(Parquet CONFIG QUIET NO_SYSTEM_ENVIRONMENT_PATH)
  # The allocator of 25.0.0 crashes once the thread that loaded it has ended, as that of a job in Python does.
  if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 21 AND NOT Parquet_VERSION VERSION_EQUAL 25.0.0)
    set(LMPREP_ARROW_LIBRARIES Parquet::parquet_shared)
    return()
  endif()
endif()

if(LMPREP_PYARROW)
  set(candidates ${LMPREP_PYARROW})
elseif(SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(*pyarrow.__path__)"
                  OUTPUT_VARIABLE candidates OUTPUT_STRIP_TRAILING_WHITESPACE)
else()
  file(GLOB candidates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages/pyarrow)
endif()
if(NOT candidates)
  return()
endif()

list(GET candidates 0 LMPREP_ARROW_FOLDER)
set(LMPREP_ARROW_HEADERS ${LMPREP_ARROW_FOLDER}/include)
file(GLOB LMPREP_ARROW_LIBRARIES CONFIGURE_DEPENDS ${LMPREP_ARROW_FOLDER}/libparquet.so.???? ${LMPREP_ARROW_FOLDER}/libarrow.so.????)
file(GLOB_RECURSE LMPREP_ARROW_NOTICES ${LMPREP_ARROW_FOLDER}-*.dist-info/LICENSE.txt ${LMPREP_ARROW_FOLDER}-*.dist-info/NOTICE.txt)
