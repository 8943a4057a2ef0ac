worker_deps = [collective, forwarding, port]
worker = declare_dependency(
  link_with: static_library(
    'worker',
    ['captures.cc', 'host_ports.cc', 'worker.cc', 'worker_loop.cc'],
    dependencies: worker_deps,
    kwargs: layer,
  ),
  dependencies: worker_deps,
)

switch_sources = files('main.cc', 'shm_server.cc', 'steward.cc', 'switch.cc')
switch_deps = [worker, dpdk_port, lab_model, agent, gflags]
