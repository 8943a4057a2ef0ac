base_deps = [wire, threads]
base = declare_dependency(
  link_with: static_library(
    'base',
    ['cpus.cc', 'daemon.cc', 'idle.cc', 'os.cc', 'time.cc', 'unix_socket.cc'],
    dependencies: base_deps,
    kwargs: layer,
  ),
  dependencies: base_deps,
)
