cmake_minimum_required(VERSION 3.22)
project(symship VERSION 0.1.0 LANGUAGES C CXX)

option(SYMSHIP_TESTS "Build the unit tests" OFF)
option(SYMSHIP_FUZZ "Link the fuzz targets with libFuzzer; see the asan preset" OFF)
option(SYMSHIP_BATCHES "Compile the sources of each folder together, for a faster clean build" OFF)
option(SYMSHIP_WERROR "Treat compiler warnings as errors" OFF)
set(SYMSHIP_BUILT_IN "" CACHE STRING "From scripts/dist: its libraries, as NAME=VERSION,...")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

symship_layer(core/base PUBLIC fmt::fmt Threads::Threads symship_llvm nlohmann_json::nlohmann_json
              PRIVATE PkgConfig::libdeflate PkgConfig::isal PkgConfig::zstd ZLIB::ZLIB PkgConfig::libzip)
symship_layer(core/formats)
symship_layer(core/objects PRIVATE PkgConfig::libdeflate PkgConfig::zstd ZLIB::ZLIB LibLZMA::LibLZMA
              PkgConfig::isal PkgConfig::libarchive)
symship_layer(core/stores PRIVATE CURL::libcurl ZLIB::ZLIB)
symship_layer(extractor)
symship_layer(uploader)
symship_layer(symbolicator)
symship_layer(jobs)
symship_layer(server PRIVATE Boost::headers)
# Boost.Asio has fences, and GCC warns that the thread sanitizer does not see them.
target_compile_options(symship_server PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
symship_embed_page(symship_server)
symship_layer(cli PRIVATE CLI11::CLI11)
target_compile_definitions(symship_cli PRIVATE SYMSHIP_BUILT_IN="${SYMSHIP_BUILT_IN}")

add_executable(symship cli/main.cc)
target_link_libraries(symship PRIVATE symship_layers)
symship_set_options(symship)

include(cmake/Package.cmake)

if(SYMSHIP_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
