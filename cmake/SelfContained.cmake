# Links the static libraries that scripts/dist has built, and sets what each host's program needs.

function(symship_headers target header)
  find_path(folder ${header} REQUIRED NO_CACHE)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${folder}")
endfunction()

function(symship_archives target)
  foreach(name IN LISTS ARGN)
    unset(archive)
    find_library(archive ${name} REQUIRED NO_CACHE)
    target_link_libraries(${target} INTERFACE "${archive}")
  endforeach()
endfunction()

symship_headers(Boost::headers boost/beast/http.hpp)
symship_headers(CLI11::CLI11 CLI/CLI.hpp)
symship_headers(nlohmann_json::nlohmann_json nlohmann/json.hpp)
symship_headers(CURL::libcurl curl/curl.h)
symship_headers(symship_llvm llvm/Config/llvm-config.h)
symship_archives(symship_llvm llvm)
symship_headers(PkgConfig::isal isa-l/igzip_lib.h)
symship_archives(PkgConfig::isal isal deflate)
target_compile_definitions(LibLZMA::LibLZMA INTERFACE LZMA_API_STATIC)
target_compile_definitions(PkgConfig::libarchive INTERFACE LIBARCHIVE_STATIC)
symship_archives(PkgConfig::libarchive bz2 lzma z zstd)

if(APPLE)
  # The padding is room for the load command of a signature.
  add_link_options(LINKER:-dead_strip LINKER:-headerpad,0x100)
  return()
endif()

symship_archives(CURL::libcurl curl)
target_compile_definitions(CURL::libcurl INTERFACE CURL_STATICLIB)
if(WIN32)
  link_libraries(advapi32 bcrypt crypt32 iphlpapi mswsock ntdll ole32 psapi secur32 shell32 uuid ws2_32)
  # The manifest makes UTF-8 the code page of arguments and paths, and allows long paths.
  # Zig could embed it too, but would first spend minutes building its own resource compiler.
  set(manifest "${CMAKE_BINARY_DIR}/manifest.o")
  execute_process(COMMAND "${CMAKE_RC_COMPILER}" --no-preprocess --target=pe-x86-64 windows.rc "${manifest}"
                  WORKING_DIRECTORY "${CMAKE_CURRENT_LIST_DIR}" COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               "${CMAKE_CURRENT_LIST_DIR}/windows.manifest")
  add_link_options("${manifest}")
else()
  symship_archives(CURL::libcurl mbedtls mbedx509 mbedcrypto)
  # As an object file it comes before the C library, and so replaces malloc.
  find_file(mimalloc mimalloc.o PATH_SUFFIXES lib REQUIRED NO_CACHE)
  # musl gives each thread the stack size that the program asks for, or else 128 KB.
  add_link_options("${mimalloc}" LINKER:-z,stack-size=8388608)
endif()
