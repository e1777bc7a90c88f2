add_executable(bench_rollouts rollouts.cpp)
target_link_libraries(bench_rollouts PRIVATE rollmark::rollmark)

add_executable(bench_tools tools.cpp)
target_link_libraries(bench_tools PRIVATE rollmark::rollmark)

add_executable(bench_ceiling ceiling.cpp)
target_link_libraries(bench_ceiling PRIVATE rollmark_model)

add_executable(bench_votes votes.cpp)
target_link_libraries(bench_votes PRIVATE rollmark_math rollmark_metrics)
