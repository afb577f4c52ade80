# What `cmake --install` and CPack put in place. pip gets the Python package and the tool instead.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A wheel's data folder becomes the environment's prefix.
function(lmprep_install_printed command file destination)
  if(SKBUILD)
    set(destination ${SKBUILD_DATA_DIR}/${destination})
  endif()
  set(path ${PROJECT_BINARY_DIR}/share/${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
  add_custom_command(OUTPUT ${path} COMMAND lmprep_tool ${command} > ${path} DEPENDS lmprep_tool VERBATIM)
  add_custom_target(lmprep_${command} ALL DEPENDS ${path})
  install(FILES ${path} DESTINATION ${destination})
endfunction()

if(LMPREP_BUILD_TOOL AND NOT CMAKE_CROSSCOMPILING)
  lmprep_install_printed(manual lmprep.1 ${CMAKE_INSTALL_MANDIR}/man1)
  lmprep_install_printed(completion lmprep ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

# Libraries outside the system's folders, as conda's are, must still be found after installing.
foreach(target IN ITEMS lmprep_tool lmprep_python)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()

if(SKBUILD)
  install(TARGETS lmprep_python DESTINATION lmprep)
  install(TARGETS lmprep_tool DESTINATION lmprep/bin)
  return()
endif()

if(LMPREP_BUILD_TOOL)
  install(TARGETS lmprep_tool)
endif()
install(TARGETS lmprep EXPORT lmprep-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY lib/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lmprep)
install(EXPORT lmprep-targets NAMESPACE lmprep:: DESTINATION ${package_folder})
# A program written for one release works with every later one.
write_basic_package_version_file(lmprep-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/lmprep-config.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/lmprep-config-version.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The lmprep authors")
  set(CPACK_PACKAGE_DESCRIPTION "Writes the training files of fairseq, Megatron and others, fast and exactly. With its C++ library.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
