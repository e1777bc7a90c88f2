# The Rust crates, as one static library.
find_program(CARGO cargo REQUIRED)
set(ROLLMARK_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")

set(bridge_dir ${PROJECT_SOURCE_DIR}/bridge)
set(bridge_library ${PROJECT_BINARY_DIR}/librollmark_bridge.a)
file(GLOB_RECURSE bridge_sources CONFIGURE_DEPENDS ${bridge_dir}/src/*.rs ${bridge_dir}/Cargo.*)
cmake_path(GET CARGO PARENT_PATH cargo_bin)

# Clones may share cargo's folder. It judges our own crate by file times, which say nothing across
# clones, so that crate is always built afresh.
set(cargo ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${cargo_bin}
  CARGO_TARGET_DIR=${ROLLMARK_CARGO_DIR}
  CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc ${CARGO})
add_custom_command(
  OUTPUT ${bridge_library}
  COMMAND ${cargo} clean --release --locked --quiet --package rollmark-bridge
  COMMAND ${cargo} build --release --locked
  COMMAND ${CMAKE_COMMAND} -E copy ${ROLLMARK_CARGO_DIR}/release/librollmark_bridge.a ${bridge_library}
  DEPENDS ${bridge_sources}
  WORKING_DIRECTORY ${bridge_dir}
  COMMENT "Building the Rust bridge"
  USES_TERMINAL)
add_custom_target(rollmark_bridge_build DEPENDS ${bridge_library})

add_library(rollmark_bridge STATIC IMPORTED GLOBAL)
add_dependencies(rollmark_bridge rollmark_bridge_build)
set_target_properties(rollmark_bridge PROPERTIES
  IMPORTED_LOCATION ${bridge_library}
  INTERFACE_INCLUDE_DIRECTORIES ${bridge_dir}/include
  INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};m"
  INTERFACE_LINK_OPTIONS "LINKER:--gc-sections")
