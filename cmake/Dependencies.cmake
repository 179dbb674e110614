find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

if(SYMSHIP_BUILT_IN)
  include("${CMAKE_CURRENT_LIST_DIR}/SelfContained.cmake")
  return()
endif()

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CURL REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# LLVM's own CMake package would link every library that Object can use (IR, MC, Z3, libxml2).
# We call only the container readers, so the few archives that hold them are named here.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config-21 llvm-config-20
             llvm-config REQUIRED DOC "llvm-config of the LLVM to build against")
foreach(query IN ITEMS includedir libdir version)
  execute_process(COMMAND "${LLVM_CONFIG}" --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "symship needs LLVM 19 or later, but ${LLVM_CONFIG} is ${llvm_version}. "
                      "Set LLVM_CONFIG to a newer llvm-config.")
endif()

add_library(symship_llvm INTERFACE)
target_include_directories(symship_llvm SYSTEM INTERFACE "${llvm_includedir}")
foreach(component IN ITEMS Object BinaryFormat TargetParser Support Demangle)
  target_link_libraries(symship_llvm INTERFACE
    "${llvm_libdir}/${CMAKE_STATIC_LIBRARY_PREFIX}LLVM${component}${CMAKE_STATIC_LIBRARY_SUFFIX}")
endforeach()
target_link_libraries(symship_llvm INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
# Later versions deprecate names whose replacements LLVM 19 lacks.
if(llvm_version VERSION_GREATER_EQUAL 20)
  target_compile_options(symship_llvm INTERFACE -Wno-deprecated-declarations)
endif()
