# Every test_*.c is a cmocka program. The other C files are what those programs share.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
get_property(modules GLOBAL PROPERTY CREDTRACE_MODULES)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS test_*.c)
file(GLOB_RECURSE shared CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM shared ${tests})

add_library(test_support STATIC ${shared})
target_link_libraries(test_support PUBLIC ${modules} PkgConfig::cmocka)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()

# The proxy under test dials nothing. broker/proxy_rig.c has the stand-ins.
add_library(proxy_rig_options INTERFACE)
foreach(function dial_start dial_cancel dialer_is_proxy gateway_allows)
  target_link_options(proxy_rig_options INTERFACE -Wl,--wrap=${function})
endforeach()
target_link_libraries(test_wire_http1 PRIVATE proxy_rig_options)
target_link_libraries(test_wire_http2 PRIVATE proxy_rig_options)
