cmake_minimum_required(VERSION 3.25)
project(rollmark VERSION 0.1.0 LANGUAGES CXX)

option(ROLLMARK_TESTS "Build the tests and benchmarks" OFF)
option(ROLLMARK_WERROR "Treat warnings as errors" OFF)
set(ROLLMARK_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Only explicit fused multiply-adds: the compiler's own could differ between two instances of one
# kernel, and a row's bits would then depend on its batch.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these inside its own headers (its bugs 105329 and 105593).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(ROLLMARK_WERROR)
  add_compile_options(-Werror)
endif()
if(ROLLMARK_SANITIZE)
  add_compile_options(-fsanitize=${ROLLMARK_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${ROLLMARK_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/bridge.cmake)
add_subdirectory(src)

if(ROLLMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
