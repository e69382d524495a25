# Each test_*.py drives `credtrace run --broker` against mock servers, in private namespaces.
file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(source ${tests})
  get_filename_component(module ${source} NAME_WE)
  string(REPLACE test_ broker_e2e_ name ${module})
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest -v ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS broker TIMEOUT 600
    ENVIRONMENT "CREDTRACE=$<TARGET_FILE:credtrace>")
endforeach()
