function(symship_set_options target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE SYMSHIP_VERSION="${PROJECT_VERSION}")
  if(MSVC)
    target_compile_options(${target} PRIVATE /W4 /utf-8 $<$<BOOL:${SYMSHIP_WERROR}>:/WX>)
  else()
    # GCC 12 reports overlapping copies that cannot happen inside std::string (GCC bug 105651).
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -ffunction-sections -fdata-sections
      $<$<BOOL:${SYMSHIP_WERROR}>:-Werror>)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  endif()
endfunction()

# Makes one target of the sources under a top-level folder. Configuring fails if any of them
# includes a header of a layer that USES does not name, so the layers cannot form a cycle.
function(symship_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SELF_REGISTERING" "EXECUTABLE" "USES;PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cc" "${folder}/*.h")

  foreach(source IN LISTS sources)
    file(STRINGS "${source}" includes REGEX "^#include \"")
    foreach(include IN LISTS includes)
      string(REGEX REPLACE "^#include \"([^/]*)/.*" "\\1" layer "${include}")
      if(NOT layer STREQUAL folder AND NOT layer IN_LIST arg_USES)
        message(FATAL_ERROR "${source}: ${folder}/ may not use ${layer}/ (${include})")
      endif()
    endforeach()
  endforeach()

  if(arg_EXECUTABLE)
    set(target ${arg_EXECUTABLE})
    add_executable(${target} ${sources})
  elseif(arg_SELF_REGISTERING)
    # From an archive the linker would drop the files that nothing calls.
    set(target symship_${folder})
    add_library(${target} OBJECT ${sources})
  else()
    set(target symship_${folder})
    add_library(${target} STATIC ${sources})
  endif()
  list(TRANSFORM arg_USES PREPEND symship_)
  target_link_libraries(${target} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  symship_set_options(${target})
endfunction()
