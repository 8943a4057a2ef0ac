worker_deps = [collective, forwarding, port]
worker = declare_dependency(
  link_with: static_library(
    'worker',
    ['captures.cc', 'host_ports.cc', 'members.cc', 'pod.cc', 'queue_buffers.cc', 'shm_server.cc',
     'worker.cc', 'worker_control.cc', 'worker_loop.cc'],
    dependencies: worker_deps,
    kwargs: layer,
  ),
  dependencies: worker_deps,
)

steward = declare_dependency(
  link_with: static_library(
    'steward', ['messages.cc', 'steward.cc', 'usage_report.cc'],
    dependencies: [worker, messages],
    kwargs: control_layer,
  ),
  dependencies: [worker, messages],
)

switch_sources = files('main.cc', 'switch.cc', 'telemetry.cc')
switch_deps = [worker, steward, dpdk_port, lab_model, agent, gflags]
