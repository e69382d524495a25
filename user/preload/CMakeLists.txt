# The parts of the preload sensor that run inside watched processes. They use libc alone.

add_library(preload_settings INTERFACE)
target_link_libraries(preload_settings INTERFACE warnings)
# Optimized in every build type: the wrappers of dlsym() and dlopen() are right only as tail calls.
# Not fortified, or the library's own calls would be to the checking functions that it wraps.
target_compile_options(preload_settings INTERFACE
  -O2 -foptimize-sibling-calls -fvisibility=hidden -fno-sanitize=all -U_FORTIFY_SOURCE)
set(link_options -fno-sanitize=all -Wl,-z,relro,--as-needed)

file(GLOB core CONFIGURE_DEPENDS core/*.c)
add_library(preload_core STATIC ${core})
target_link_libraries(preload_core PRIVATE preload_settings)

file(GLOB library CONFIGURE_DEPENDS library/*.c)
add_library(credtrace-preload MODULE ${library})
target_link_libraries(credtrace-preload PRIVATE preload_core preload_settings)
target_link_options(credtrace-preload PRIVATE ${link_options} -nostartfiles
  -Wl,-z,initfirst,-z,nodelete,-z,now,-z,noseparate-code,-Bsymbolic-functions,--no-undefined)

file(GLOB launcher CONFIGURE_DEPENDS launcher/*.c)
add_executable(credtrace-launch ${launcher})
target_link_libraries(credtrace-launch PRIVATE preload_core preload_settings)
target_link_options(credtrace-launch PRIVATE ${link_options})

# The collector looks for both beside the program, then in this folder as seen from bin/.
set(destination ${CMAKE_INSTALL_LIBDIR}/credtrace)
file(RELATIVE_PATH from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/credtrace)
target_compile_definitions(preload_core INTERFACE PRELOAD_DIRECTORY="${from_bin}")
set_target_properties(credtrace-preload credtrace-launch PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS credtrace-preload credtrace-launch
  LIBRARY DESTINATION ${destination} RUNTIME DESTINATION ${destination})
