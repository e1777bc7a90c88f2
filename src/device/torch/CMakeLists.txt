# The plug-in, for the PyTorch of Python_EXECUTABLE. It builds alone, or as a part of the project.
cmake_minimum_required(VERSION 3.22)
project(rollmark_torch LANGUAGES CXX)
include(sources.cmake)

# PyTorch's own CMake package would ask for the CUDA toolkit, which the plug-in does not need.
# Under conda, the headers are in the prefix.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u, sys
print(u.find_spec('torch').submodule_search_locations[0], sys.prefix, sep=';', end='')"
  OUTPUT_VARIABLE torch_folders COMMAND_ERROR_IS_FATAL ANY)
foreach(name torch torch_cpu c10)
  find_library(${name}_file ${name} PATHS ${torch_folders} PATH_SUFFIXES lib
    NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(REAL_PATH ${${name}_file} ${name}_file)
endforeach()
cmake_path(GET torch_file PARENT_PATH torch_lib)
find_path(torch_headers ATen/ATen.h PATHS ${torch_lib}/../include NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(SIZE ${torch_cpu_file} torch_bytes)

# libtorch itself gives no symbol that we use, but it brings the kernels for CUDA.
add_library(rollmark_libtorch INTERFACE)
target_include_directories(rollmark_libtorch SYSTEM INTERFACE ${torch_headers})
target_link_libraries(rollmark_libtorch INTERFACE
  -Wl,--no-as-needed ${torch_file} ${torch_cpu_file} ${c10_file} ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rollmark_torch MODULE ${sources})
target_compile_features(rollmark_torch PRIVATE cxx_std_20)
# The time goes into libtorch's kernels, and its headers are slow to optimise.
target_compile_options(rollmark_torch PRIVATE -O1)
target_include_directories(rollmark_torch PRIVATE ${torch_root}include ${torch_root}src)
target_link_libraries(rollmark_torch PRIVATE rollmark_libtorch)
set_target_properties(rollmark_torch PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(plugin.cpp PROPERTIES COMPILE_DEFINITIONS
  "ROLLMARK_TORCH_SOURCES=\"${torch_hash}\";ROLLMARK_TORCH_BYTES=${torch_bytes}U")
