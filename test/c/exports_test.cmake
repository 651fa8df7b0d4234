# LIBRARY has a soname, and exports the functions of HEADER, a GPU's error record and nothing else.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND ${READELF} -d ${LIBRARY} OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
if(NOT dynamic MATCHES "SONAME[^\n]*libops\\.so\\.0")
  message(SEND_ERROR "no soname in:\n${dynamic}")
endif()

execute_process(COMMAND ${NM} -D --defined-only ${LIBRARY} OUTPUT_VARIABLE symbols
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+\n" exported "${symbols}")
list(TRANSFORM exported STRIP)

file(READ ${HEADER} header)
string(REGEX REPLACE "typedef ops_status [a-z_]+" "" header "${header}")
string(REGEX MATCHALL "ops_[a-z0-9_]+(\\(|_(for|back)ward(_workspace_size)?)" declared "${header}")
list(TRANSFORM declared REPLACE "\\(" "")
list(REMOVE_DUPLICATES declared)

set(extra ${exported})
list(FILTER extra EXCLUDE REGEX "^ops_error_record_")
if(extra STREQUAL exported AND NOT BACKEND STREQUAL "host")
  message(SEND_ERROR "the error record is not exported, so a process could have two")
endif()
list(REMOVE_ITEM extra ${declared})
list(REMOVE_ITEM declared ${exported})
if(extra OR declared)
  message(SEND_ERROR "not declared: ${extra}\nnot exported: ${declared}")
endif()
