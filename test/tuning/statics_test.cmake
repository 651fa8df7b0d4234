# LIBRARY has no static that its first use makes. A fork may catch another thread making one, and
# then the child waits for it forever.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND ${NM} --demangle ${LIBRARY} OUTPUT_VARIABLE symbols
  COMMAND_ERROR_IS_FATAL ANY)
if(symbols MATCHES "__cxa_guard_acquire")
  string(REGEX MATCHALL "guard variable for [^\n]*\n" guarded "${symbols}")
  message(SEND_ERROR "make these constant, or as the library loads:\n${guarded}")
endif()
