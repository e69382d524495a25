credtrace_module(sensor credtrace_base credtrace_system credtrace_protocols credtrace_inspect
  bpf_skeleton preload_core PkgConfig::bpf)
add_dependencies(credtrace_sensor credtrace-preload credtrace-launch)
