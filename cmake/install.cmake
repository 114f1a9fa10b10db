# Installing, and packaging. Nothing installed holds the path of the prefix, so a prefix can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spmv_jit)

install(TARGETS spmv_jit spmv-jit EXPORT spmv_jit_targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES docs/spmv-jit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/spmv-jit)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/spmv-jit PATTERN *.1 EXCLUDE)

install(EXPORT spmv_jit_targets NAMESPACE spmv_jit:: DESTINATION ${package_folder})
write_basic_package_version_file(spmv_jit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/spmv_jit-config.cmake cmake/spmv_jit_add_kernel.cmake
 ${PROJECT_BINARY_DIR}/spmv_jit-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/spmv_jit.pc.in spmv_jit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/spmv_jit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
