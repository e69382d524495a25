# Compiles every *.bpf.c below this folder, links them, and makes the skeleton that embeds the result.
find_program(BPF_CLANG NAMES clang REQUIRED)
# Ubuntu's bpftool on PATH is a wrapper that insists on the running kernel's own package.
file(GLOB ubuntu_tools /usr/lib/linux-tools/* /usr/lib/linux-tools-*)
find_program(BPFTOOL NAMES bpftool HINTS ${ubuntu_tools} PATHS /usr/sbin /sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(native_arch arm64)
else()
  set(native_arch x86)
endif()
set(BPF_ARCH ${native_arch} CACHE STRING "The processor that the BPF programs are for: x86 or arm64")

set(flags -target bpf -mcpu=v3 -std=gnu11 -O2 -g -ffreestanding -Wall -Wextra -Wno-unused-parameter
  -D__TARGET_ARCH_${BPF_ARCH} -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
  -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CREDTRACE_WERROR)
  list(APPEND flags -Werror)
endif()
# For clang-tidy and editors: these commands are not in compile_commands.json.
string(REPLACE ";" "\n" flag_lines "${flags}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compile_flags.txt "${flag_lines}\n")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.bpf.c)
# The linker takes a symbol's section from the first file that names the symbol.
list(PREPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/lib/kfuncs.bpf.c)
list(REMOVE_DUPLICATES sources)
foreach(source ${sources})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
  string(REPLACE / - name ${name})
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${BPF_CLANG} ${flags} -MD -MF ${name}.d -c ${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.o
    DEPENDS ${source} DEPFILE ${name}.d VERBATIM)
  list(APPEND objects ${name}.o)
endforeach()

add_custom_command(OUTPUT hooks.skel.h
  COMMAND ${BPFTOOL} gen object hooks.o ${objects}
  COMMAND ${BPFTOOL} gen skeleton hooks.o > hooks.skel.new
  COMMAND ${CMAKE_COMMAND} -E rename hooks.skel.new hooks.skel.h
  DEPENDS ${objects} BYPRODUCTS hooks.o)
add_custom_target(bpf_hooks DEPENDS hooks.skel.h)

add_library(bpf_skeleton INTERFACE)
add_dependencies(bpf_skeleton bpf_hooks)
target_include_directories(bpf_skeleton SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
