find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

function(rollmark_test name library)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name} ${sources} support/main.cpp)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE ${library} GTest::gmock rapidcheck)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# The engine's tests need no Rust and no real model, so they also run under the sanitizers.
rollmark_test(engine_tests rollmark_engine device engine)
rollmark_test(unit_tests rollmark_commands commands math metrics remote reward rollout strategy text tool)

add_test(NAME engine_tests_avx2 COMMAND engine_tests --gtest_brief=1)
set_tests_properties(engine_tests_avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
# A CPU with AMX would otherwise never run AVX-512's bf16 and int8 products.
add_test(NAME engine_tests_avx512 COMMAND engine_tests --gtest_brief=1)
set_tests_properties(engine_tests_avx512 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX512_CORE_BF16)
add_test(NAME engine_tests_no_vnni COMMAND engine_tests --gtest_brief=1 --gtest_filter=*Linear*:Int8*)
set_tests_properties(engine_tests_no_vnni PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX512_CORE)
add_test(NAME engine_tests_onednn COMMAND engine_tests --gtest_brief=1 --gtest_filter=*Linear*:Int8*)
set_tests_properties(engine_tests_onednn PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2_VNNI)

if(ROLLMARK_TORCH)
  rollmark_test(torch_tests "rollmark_engine;rollmark_libtorch" torch)
  add_dependencies(torch_tests rollmark_torch)
  set_tests_properties(torch_tests PROPERTIES
    ENVIRONMENT ROLLMARK_TORCH_PLUGIN=$<TARGET_FILE:rollmark_torch>)
  target_sources(torch_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/device/torch/attention_plan.cpp)
endif()

if(TARGET rollmark_torch_driver)
  set(torch_root ${PROJECT_SOURCE_DIR}/)
  rollmark_torch_part(rollmark_torch_emulated MODULE kernels/emulated_card.cpp)
  target_link_libraries(rollmark_torch_emulated PRIVATE
    rollmark_torch_passes rollmark_torch_driver nlohmann_json::nlohmann_json)
  # The real card is compiled and linted here, though only a PyTorch for CUDA can link it.
  rollmark_torch_part(rollmark_torch_card OBJECT ${torch_root}src/device/torch/cuda/card.cpp)
  target_link_libraries(rollmark_torch_card PRIVATE rollmark_torch_driver)
  target_compile_definitions(rollmark_torch_card PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
endif()

if(ROLLMARK_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_grader fuzz/grader.cpp)
  target_link_libraries(fuzz_grader PRIVATE rollmark_math)
  target_link_options(fuzz_grader PRIVATE -fsanitize=fuzzer)
endif()

add_executable(search_fixed_response fuzz/fixed_response.cpp)
target_include_directories(search_fixed_response PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(search_fixed_response PRIVATE rollmark_math)

# pytest plays conversations through it, and compares them with transformers' rendering.
add_executable(play_script support/play_script.cpp)
target_include_directories(play_script PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(play_script PRIVATE -O1)
target_link_libraries(play_script PRIVATE rollmark_commands)

add_executable(example_sample ${PROJECT_SOURCE_DIR}/examples/sample.cpp)
target_link_libraries(example_sample PRIVATE rollmark::rollmark)
# As in a user's project, where the library's target must raise the standard.
set_target_properties(example_sample PROPERTIES CXX_STANDARD 17)
add_test(NAME example_sample COMMAND example_sample)
set_tests_properties(example_sample PROPERTIES PASS_REGULAR_EXPRESSION "^([0-9][0-9][0-9][0-9]\n)+$")

add_executable(example_own_tool ${PROJECT_SOURCE_DIR}/examples/own_tool.cpp)
target_link_libraries(example_own_tool PRIVATE rollmark::rollmark)
