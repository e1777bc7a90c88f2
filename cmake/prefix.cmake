# For a build by pip: makes the prefix of environment.yml on first use, as the Makefile does.
set(prefix_script bash ${PROJECT_SOURCE_DIR}/scripts/prefix.sh)
set(environment ${PROJECT_SOURCE_DIR}/environment.yml)
set(ENV{RATTLER_PYTHON} ${Python_EXECUTABLE})
execute_process(COMMAND ${prefix_script} ${environment} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${prefix_script} --path ${environment}
  OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# A prefix in the environment's CMAKE_PREFIX_PATH is searched before ours, and pip's own never: it
# is the installing Python's, which may be a conda prefix with other versions.
cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST CMAKE_PREFIX_PATH)
list(APPEND CMAKE_PREFIX_PATH ${prefix})

cmake_path(GET prefix PARENT_PATH cache)
set(ROLLMARK_CARGO_DIR ${cache}/cargo CACHE PATH "Where cargo builds")
set(CMAKE_CXX_COMPILER_LAUNCHER ${prefix}/bin/ccache base_dir=${PROJECT_SOURCE_DIR} hash_dir=false)
