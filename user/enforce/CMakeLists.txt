credtrace_module(enforce credtrace_sensor credtrace_system credtrace_observe credtrace_engine
  PkgConfig::bpf)
