# An installation needs nothing of the prefix that it was built with, and may be moved.
include(CMakePackageConfigHelpers)
find_program(PATCHELF_PROGRAM patchelf)
find_file(CERTIFICATES_FILE cacert.pem PATH_SUFFIXES ssl)
configure_file(${CMAKE_CURRENT_LIST_DIR}/bundle.cmake.in bundle.cmake @ONLY)

set_target_properties(rollmark PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
set_target_properties(rollmark_shared PROPERTIES INSTALL_RPATH "$ORIGIN/rollmark")

# The program, the library and what they need, under `root`. Further arguments go to each install().
function(rollmark_install_runtime root)
  install(TARGETS rollmark DESTINATION ${root}bin ${ARGN})
  install(TARGETS rollmark_shared DESTINATION ${root}lib ${ARGN})
  install(CODE "
    include(\"${PROJECT_BINARY_DIR}/bundle.cmake\")
    bundle(\"$<TARGET_FILE:rollmark_shared>\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${root}\")"
    ${ARGN})
endfunction()

install(TARGETS rollmark_shared EXPORT rollmark DESTINATION lib)
rollmark_install_runtime("")
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/rollmark DESTINATION include)
install(EXPORT rollmark NAMESPACE rollmark:: FILE rollmarkConfig.cmake DESTINATION lib/cmake/rollmark)
write_basic_package_version_file(rollmarkConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rollmarkConfigVersion.cmake DESTINATION lib/cmake/rollmark)
