credtrace_module(enforce credtrace_sensor credtrace_system PkgConfig::bpf)
