get_property(modules GLOBAL PROPERTY CREDTRACE_MODULES)
credtrace_module(cli ${modules} PkgConfig::sodium)

get_target_property(sources credtrace_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
set_target_properties(credtrace_cli PROPERTIES SOURCES "${sources}")

add_executable(credtrace main.c)
target_link_libraries(credtrace PRIVATE credtrace_cli)
add_dependencies(credtrace credtrace-preload credtrace-launch)
set_target_properties(credtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CREDTRACE_PORTABLE)
  target_sources(credtrace PRIVATE ${PROJECT_SOURCE_DIR}/packaging/archive/arc4random.c)
  # Unlike the newer RUNPATH, RPATH also serves the libraries' own dependencies.
  target_link_options(credtrace PRIVATE -Wl,--disable-new-dtags)
  set_target_properties(credtrace PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/credtrace")
endif()
