# Each fuzz_NAME.c is a libFuzzer target (see scripts/fuzz). In an ordinary build it becomes a test
# that replays the inputs kept in corpus/NAME.
option(CREDTRACE_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)
get_property(modules GLOBAL PROPERTY CREDTRACE_MODULES)

add_library(fuzz_support STATIC support.c)
target_link_libraries(fuzz_support PUBLIC ${modules})
if(CREDTRACE_FUZZ)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE replay.c)
endif()

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE fuzz_ corpus/ corpus ${target})
  file(GLOB inputs CONFIGURE_DEPENDS ${corpus}/*)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_support)
  add_test(NAME ${target} COMMAND ${target} ${inputs})
  set_tests_properties(${target} PROPERTIES LABELS fuzz TIMEOUT 60)
endforeach()

# The observer must not see this machine's processes and files. fuzz_events.c has the stand-ins.
# If one of these functions is renamed, the link fails, so that the real one is never called.
foreach(function untrusted_open_path untrusted_open_entry untrusted_open_host_entry
    untrusted_resolved_path untrusted_reopen
    sensor_open_file user_files_open proc_link proc_read proc_stat cgroup_id_of_process
    cgroup_path_is_populated)
  target_link_options(fuzz_events PRIVATE -Wl,--wrap=${function},--require-defined=${function})
endforeach()
target_link_options(fuzz_events PRIVATE -Wl,--wrap=gethostname)

target_sources(fuzz_proxy PRIVATE ../unit/broker/proxy_rig.c)
target_link_libraries(fuzz_proxy PRIVATE proxy_rig_options)
