# Apart from the rest of the command, so that it is built for speed.
simulator_deps = [forwarding, endpoint, fabric, lab_model, bench_rank]
simulator = declare_dependency(
  link_with: static_library(
    'simulator',
    ['collective.cc', 'flows.cc', 'ideal.cc', 'virtual_fabric.cc'],
    dependencies: simulator_deps,
    kwargs: layer,
  ),
  dependencies: simulator_deps,
)
