# A project of its own, against an installed rollmark.
cmake_minimum_required(VERSION 3.20)
project(sample LANGUAGES CXX)

find_package(rollmark 0.1 REQUIRED)
add_executable(sample ../sample.cpp)
target_link_libraries(sample PRIVATE rollmark::rollmark)
