# One suite of cases, run on each sensor.
foreach(sensor ebpf preload)
  add_test(NAME conformance_${sensor} COMMAND /usr/bin/python3 -B -m unittest discover -v
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(conformance_${sensor} PROPERTIES LABELS conformance TIMEOUT 300
    ENVIRONMENT "SENSOR=${sensor};RECORDER=$<TARGET_FILE:record_events>")
endforeach()

add_executable(record_events record_events.c)
target_link_libraries(record_events PRIVATE credtrace_sensor credtrace_secrets)
add_dependencies(record_events credtrace-preload credtrace-launch)
# The preload sensor looks for its library beside the program.
set_target_properties(record_events PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
