credtrace_module(rules credtrace_base PkgConfig::pcre2)

set(folder ${PROJECT_SOURCE_DIR}/rules)
set(script ${PROJECT_SOURCE_DIR}/cmake/embed_rules.cmake)
file(GLOB builtin_files CONFIGURE_DEPENDS ${folder}/*.json ${folder}/profiles/*.json)
add_custom_command(OUTPUT builtin.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DOUTPUT=builtin.c -P ${script}
  DEPENDS ${folder} ${folder}/profiles ${builtin_files} ${script}
  COMMENT "Embedding the built-in rules")
target_sources(credtrace_rules PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/builtin.c)
