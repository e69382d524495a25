# Adds a test for each test_*.py of the current folder, named with the prefix in place of "test_".
# Further arguments are NAME=VALUE settings for its environment.
function(add_python_tests prefix label)
  set(environment "CREDTRACE=$<TARGET_FILE:credtrace>" ${ARGN})
  file(GLOB tests CONFIGURE_DEPENDS test_*.py)
  foreach(source ${tests})
    get_filename_component(module ${source} NAME_WE)
    string(REPLACE test_ ${prefix} name ${module})
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest -v ${module}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600
      ENVIRONMENT "${environment}")
  endforeach()
endfunction()

foreach(part layout unit rules output cli broker audit lab bench pressure fuzz preload conformance)
  add_subdirectory(${part})
endforeach()
