# Compiler settings, and the function that turns a folder of user/ into a library.

add_library(warnings INTERFACE)
target_compile_definitions(warnings INTERFACE _GNU_SOURCE CREDTRACE_VERSION="${PROJECT_VERSION}")
target_compile_options(warnings INTERFACE
  -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wstrict-prototypes
  -Wmissing-prototypes -fstack-protector-strong $<$<BOOL:${CREDTRACE_WERROR}>:-Werror>)
target_include_directories(warnings INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/user)

# Apart from the warnings, since code that is loaded into other programs cannot carry sanitizers.
add_library(settings INTERFACE)
target_link_libraries(settings INTERFACE warnings)
target_link_options(settings INTERFACE -Wl,-z,relro,-z,now)
if(CREDTRACE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(settings INTERFACE ${sanitizers})
  target_link_options(settings INTERFACE ${sanitizers})
endif()

# credtrace_module(NAME DEPENDENCY...) builds every C file below the current folder into the
# static library credtrace_NAME.
function(credtrace_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(credtrace_${name} STATIC ${sources})
  target_link_libraries(credtrace_${name} PUBLIC settings ${ARGN})
  add_dependencies(credtrace_${name} check_layers)
  set_property(GLOBAL APPEND PROPERTY CREDTRACE_MODULES credtrace_${name})
endfunction()
