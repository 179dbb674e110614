# The targets symship-upload and symship-verify, run in the build folder:
# cmake -DACTION=upload|verify -DCONFIG=<configuration> -P ship.cmake
cmake_minimum_required(VERSION 3.22...3.25)

set(settings_folder "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/symship")
set(runs "")
set(has_targets FALSE)

# There is one run of symship for each subject, a bundle or a store, however many targets share it.
macro(add_to_run subject_variable argument_variable)
  string(SHA1 run "${${subject_variable}}")
  list(APPEND runs ${run})
  list(APPEND arguments_${run} "${${argument_variable}}")
  set(subject_${run} "${${subject_variable}}" PARENT_SCOPE)
  set(arguments_${run} "${arguments_${run}}" PARENT_SCOPE)
  set(runs "${runs}" PARENT_SCOPE)
endmacro()

# The build tool does not notice when entries are deleted from a bundle.
function(extract_if_lost settings)
  include("${settings}")
  execute_process(COMMAND "${symship}" verify "${binary}" --store "${bundle}" --require symbols
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    execute_process(COMMAND "${CMAKE_COMMAND}" "-DSETTINGS=${settings}"
                            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/extract.cmake"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
endfunction()

function(add_target target destinations)
  set(settings "${settings_folder}/${target}-${CONFIG}.cmake")
  include("${settings}")
  if(NOT active)
    return()
  endif()
  set(has_targets TRUE PARENT_SCOPE)
  set(symship "${symship}" PARENT_SCOPE)
  if(ACTION STREQUAL "upload")
    extract_if_lost("${settings}")
    foreach(destination IN LISTS destinations)
      set(argument "--to=${destination}")
      add_to_run(bundle argument)
    endforeach()
    return()
  endif()

  set(stores "")
  foreach(destination IN LISTS destinations)
    if(destination MATCHES "^(bugsnag:|breakpad\\+)")
      message(NOTICE "${target}: ${CMAKE_MATCH_1}... cannot be read back, and is not checked")
    else()
      list(APPEND stores "${destination}")
    endif()
  endforeach()
  if(stores STREQUAL "")
    set(stores "${bundle}")
  endif()
  foreach(store IN LISTS stores)
    add_to_run(store binary)
  endforeach()
endfunction()

include("${settings_folder}/targets.cmake")
if(NOT has_targets)
  message(FATAL_ERROR " No symbols are stored in the configuration \"${CONFIG}\". Build a release "
                      "configuration, or name this one in CONFIGURATIONS.")
elseif(runs STREQUAL "")
  message(FATAL_ERROR " There is nowhere to upload to. Give symship_add_symbols UPLOAD, or "
                      "configure with -DSYMSHIP_UPLOAD=<destination>.")
endif()

list(REMOVE_DUPLICATES runs)
set(failure "")
foreach(run IN LISTS runs)
  list(REMOVE_DUPLICATES arguments_${run})
  if(ACTION STREQUAL "verify")
    string(PREPEND subject_${run} "--store=")
  endif()
  execute_process(COMMAND "${symship}" ${ACTION} "${subject_${run}}" ${arguments_${run}}
                  RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    set(failure "${status}")
  endif()
endforeach()
if(NOT failure STREQUAL "")
  message(FATAL_ERROR " symship ${ACTION} failed: ${failure}")
endif()
