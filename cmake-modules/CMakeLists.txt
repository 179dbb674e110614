# Lets add_subdirectory or FetchContent (SOURCE_SUBDIR cmake-modules) stand in for find_package.
# Nothing is compiled: the symship program comes from PATH or SYMSHIP_EXECUTABLE.
cmake_minimum_required(VERSION 3.22...3.25)

find_package(symship REQUIRED CONFIG PATHS "${CMAKE_CURRENT_LIST_DIR}" NO_DEFAULT_PATH
             NO_CMAKE_FIND_ROOT_PATH)
