# Each test_*.py runs programs under the built program's preload sensor.
file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(source ${tests})
  get_filename_component(module ${source} NAME_WE)
  string(REPLACE test_ preload_ name ${module})
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest -v ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS preload TIMEOUT 600
    ENVIRONMENT "CREDTRACE=$<TARGET_FILE:credtrace>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
endforeach()
