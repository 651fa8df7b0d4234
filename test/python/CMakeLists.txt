set(OPS_PYTHON "" CACHE FILEPATH
  "A Python with torch, pytest, matplotlib, scipy and scikit-build-core, for the tests of ops_torch")
if(OPS_PYTHON)
  add_test(NAME python COMMAND ${OPS_PYTHON} -m pytest -q WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python COST 100)
endif()
