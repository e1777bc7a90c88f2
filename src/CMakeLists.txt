# One library for each folder. A folder may include the folders that it links, and theirs, which
# scripts/check_layers.py enforces.
function(rollmark_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/device/torch/")
  add_library(rollmark_${folder} STATIC ${sources})
  target_link_libraries(rollmark_${folder} PUBLIC ${ARGN})
  # Most of a file's time goes into headers and templates that its neighbours have too.
  set_target_properties(rollmark_${folder} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
  set(layers ${layers} rollmark_${folder} PARENT_SCOPE)
endfunction()

rollmark_layer(base        fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
rollmark_layer(sandbox     rollmark_base)
rollmark_layer(rollout     rollmark_base)
rollmark_layer(text        rollmark_rollout rollmark_bridge)
rollmark_layer(io          rollmark_text)
rollmark_layer(export      rollmark_io)
rollmark_layer(math        rollmark_rollout rollmark::flint)
rollmark_layer(metrics     rollmark_rollout)
rollmark_layer(device      rollmark_rollout rollmark::dnnl hwy::hwy ${CMAKE_DL_LIBS})
rollmark_layer(model       rollmark_device)
rollmark_layer(engine      rollmark_model)
rollmark_layer(remote      rollmark_rollout rollmark::curl)
rollmark_layer(hub         rollmark_remote)
rollmark_layer(reward      rollmark_math rollmark_metrics rollmark_text rollmark_sandbox)
rollmark_layer(eval        rollmark_metrics)
rollmark_layer(audit       rollmark_io rollmark_reward)
rollmark_layer(environment rollmark_io rollmark_math rollmark_remote rollmark_sandbox)
rollmark_layer(policy      rollmark_text)
rollmark_layer(strategy    rollmark_policy rollmark_metrics)
rollmark_layer(listener    rollmark_rollout)
rollmark_layer(agent       rollmark_text rollmark_listener rollmark_sandbox)
rollmark_layer(report      rollmark_io simdjson::simdjson)
rollmark_layer(options     rollmark_engine rollmark_environment rollmark_reward rollmark_strategy)
rollmark_layer(loading     rollmark_io rollmark_hub rollmark_engine rollmark_reward)
rollmark_layer(run_folder  rollmark_options rollmark_report)
rollmark_layer(session     rollmark_loading rollmark_run_folder rollmark_agent)
rollmark_layer(commands    rollmark_session rollmark_eval rollmark_audit rollmark_export)
rollmark_layer(server      rollmark_commands)
add_library(rollmark::rollmark ALIAS rollmark_commands)

target_include_directories(rollmark_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(rollmark_base PUBLIC cxx_std_20)
target_link_libraries(rollmark_base PRIVATE simdjson::simdjson)
target_include_directories(rollmark_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# Kernels are built for AVX-512, AVX2 and the compiler's baseline; on Arm, for NEON.
target_compile_definitions(rollmark_device PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")
target_compile_options(rollmark_device PRIVATE -O3)
# Highway compiles a kernel's file once for each of those, by including it again.
get_target_property(device_sources rollmark_device SOURCES)
foreach(source IN LISTS device_sources)
  file(STRINGS ${source} includes_itself REGEX "foreach_target.h")
  if(includes_itself)
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()
# No job's time goes into these, so they are compiled quickly.
foreach(folder audit hub sandbox model environment options loading run_folder session)
  target_compile_options(rollmark_${folder} PRIVATE -O1)
endforeach()
# At -O2, GCC does not vectorise the loops over bytes.
set_source_files_properties(base/strings.cpp text/characters.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_include_directories(rollmark_options SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
include(device/torch/sources.cmake)
set_source_files_properties(device/torch_plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS ROLLMARK_TORCH_SOURCES="${torch_hash}")
if(ROLLMARK_TORCH)
  add_subdirectory(device/torch)
  set_target_properties(rollmark_torch PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
target_compile_definitions(rollmark_rollout PRIVATE ROLLMARK_VERSION="${PROJECT_VERSION}")
include(sandbox/driver.cmake)

# The description of the routes is compiled in, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS server/openapi.json)
file(READ server/openapi.json openapi)
file(CONFIGURE OUTPUT openapi.inc CONTENT "R\"json(@openapi@)json\"" @ONLY)
target_include_directories(rollmark_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(rollmark_listener SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})

include(report/page/bundle.cmake)

# All layers as one library, which is what gets installed.
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(rollmark_shared SHARED ${objects})
set_target_properties(rollmark_shared PROPERTIES
  OUTPUT_NAME rollmark EXPORT_NAME rollmark LINKER_LANGUAGE CXX INTERFACE_LINK_LIBRARIES "")
target_link_libraries(rollmark_shared PRIVATE rollmark_server)
target_link_options(rollmark_shared PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
target_include_directories(rollmark_shared INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_features(rollmark_shared INTERFACE cxx_std_20)

# The command line and the Python module use that library, and its inner headers too.
add_library(rollmark_front_end INTERFACE)
target_include_directories(rollmark_front_end INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rollmark_front_end INTERFACE
  rollmark_shared fmt::fmt-header-only nlohmann_json::nlohmann_json)

# The Python module holds the command line too, for rewards that are Python functions.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main.cpp$")
add_library(rollmark_cli STATIC ${cli_sources})
set_target_properties(rollmark_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
target_compile_options(rollmark_cli PRIVATE -O0)
target_link_libraries(rollmark_cli PUBLIC rollmark_front_end
  PRIVATE CLI11::CLI11 indicators::indicators)
add_executable(rollmark cli/main.cpp)
target_link_libraries(rollmark PRIVATE rollmark_cli)
