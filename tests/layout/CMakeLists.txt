add_test(NAME layout_checks COMMAND /usr/bin/python3 -B -m unittest -v test_layout test_architecture
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(layout_checks PROPERTIES LABELS unit TIMEOUT 60
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND}")

add_test(NAME unique_tags COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tags.py)
set_tests_properties(unique_tags PROPERTIES LABELS unit TIMEOUT 60)
