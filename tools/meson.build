bench_rank_deps = [base]
bench_rank = declare_dependency(
  link_with: static_library(
    'bench_rank',
    ['bench/buffers.cc', 'bench/pattern.cc', 'bench/rank.cc', 'bench/trial_run.cc'],
    dependencies: bench_rank_deps,
    kwargs: layer,
  ),
  dependencies: bench_rank_deps,
)

subdir('inspect')
subdir('manage')
subdir('sim')

cli_deps = [agent, endpoint, inspect, lab_model, simulator, json, dependency('CLI11')]
cli = declare_dependency(
  link_with: static_library(
    'cli',
    ['bench/collective.cc', 'bench/control.cc', 'bench/link_watch.cc', 'bench/peers.cc',
     'bench/report.cc', 'bench/report_json.cc', 'bench/report_table.cc',
     'bench/setup.cc', 'bench/statistics.cc', 'bench/switch_core.cc',
     'bench/team.cc', 'cli/lab_list.cc', 'cli/pods.cc', 'cli/status.cc', 'cli/values.cc',
     'lab/daemons.cc', 'lab/description.cc',
     'lab/host_networks.cc', 'lab/job.cc', 'lab/keeper.cc', 'lab/lab.cc', 'lab/lab_directory.cc',
     'lab/lab_options.cc', 'lab/placement.cc', 'lab/process.cc', 'lab/registry.cc',
     'lab/veth_network.cc', 'lab/warden.cc', 'sim/sim.cc'],
    dependencies: cli_deps,
    kwargs: control_layer,
  ),
  dependencies: cli_deps,
)
subdir('bench/transport')
cli_sources = files(
  'cli/collective_bench_commands.cc',
  'cli/flags.cc',
  'cli/inspect_commands.cc',
  'cli/lab_commands.cc',
  'cli/main.cc',
  'cli/manage_commands.cc',
  'cli/pod_commands.cc',
  'cli/sim_command.cc',
  'cli/transport_bench_command.cc',
)

switch_bench_sources = files(
  'bench/forwarding.cc', 'bench/generator.cc', 'bench/ring_port.cc', 'bench/switch_core_main.cc',
)
switch_bench_deps = [
  worker, endpoint, dpdk_port, fabric, lab_model, bench_rank, cpp.find_library('rte_net_ring'),
]

openmpi = dependency('ompi-c', required: get_option('peers'), include_type: 'system')
if openmpi.found()
  openmpi = declare_dependency(dependencies: openmpi, compile_args: '-DOMPI_SKIP_MPICXX')
endif
gloo = cpp.find_library('gloo', has_headers: 'gloo/allreduce.h', required: get_option('peers'))

install_subdir('labs', install_dir: get_option('datadir') / 'weft')
