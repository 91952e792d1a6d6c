# A project that knows hiptime only as an installed package. tests/consumer.rs copies it, with the examples, and runs it.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic -Werror -g -fsanitize=address)
add_link_options(-fsanitize=address)

# The lines in docs/reference/c.md, which find the package and build its C++ example.
include(documented.cmake)

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE hiptime::static)

foreach(source from_cpp.cpp documented.c time_op.cpp overhead.c statuses.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hiptime::hiptime m)
endforeach()
