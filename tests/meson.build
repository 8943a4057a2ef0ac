simulation_deps = [steward, endpoint, fabric]
simulation = declare_dependency(
  link_with: static_library(
    'simulation',
    ['simulation/caller.cc', 'simulation/cluster.cc', 'simulation/network.cc',
     'simulation/whole_lab.cc'],
    dependencies: simulation_deps,
    kwargs: layer,
  ),
  dependencies: simulation_deps,
)

if get_option('fuzz')
  foreach name, deps : {
    'decode': inspect, 'files': lab_model, 'frames': simulation, 'messages': simulation, 'parsers': cli,
  }
    executable(
      name + '-fuzzer', 'fuzz' / name + '_fuzzer.cc',
      dependencies: deps,
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
endif

unit_tests = executable(
  'unit-tests',
  [
    'control/fabric_test.cc',
    'control/lab_file_test.cc',
    'control/management_gnmi_test.cc',
    'control/management_metrics_test.cc',
    'control/pods_test.cc',
    'dataplane/collective/fold_test.cc',
    'dataplane/endpoint/core_choice_test.cc',
    'dataplane/endpoint/hostile_test.cc',
    'dataplane/endpoint/messages_test.cc',
    'dataplane/endpoint/settings_test.cc',
    'dataplane/forwarding/forwarder_test.cc',
    'dataplane/port/shm_port_test.cc',
    'dataplane/port/udp_port_test.cc',
    'dataplane/switch/pods_test.cc',
    'dataplane/switch/shm_server_test.cc',
    'dataplane/switch/worker_test.cc',
    'dataplane/transport/delivery_test.cc',
    'dataplane/transport/framing_test.cc',
    'dataplane/transport/nscc_test.cc',
    'dataplane/transport/paths_and_credit_test.cc',
    'dataplane/transport/tss_test.cc',
    'proto/captures_test.cc',
    'proto/headers_test.cc',
    'simulation/group_test.cc',
    'simulation/modes_test.cc',
    'simulation/recovery_test.cc',
    'simulation/reference_test.cc',
    'simulation/replay_test.cc',
    'simulation/seeds_test.cc',
    'tools/bench_test.cc',
    'tools/pattern_test.cc',
    'tools/pcapng_test.cc',
    'tools/traffic_file_test.cc',
    'tools/transport_bench_test.cc',
    'tools/why_test.cc',
  ],
  cpp_args: '-Wno-sign-compare',
  dependencies: [
    simulation, cli, bench_rank, transport_bench, management, manage,
    dependency('gtest_main'), dependency('gmock'), dependency('libpcap'),
  ],
  override_options: off_data_path,
)
test('unit', unit_tests, timeout: 600)

test_rank = executable('test-rank', 'end_to_end/test_rank.cc', include_directories: root, dependencies: weft)
test_endpoint = executable(
  'test-endpoint', 'end_to_end/test_endpoint.cc', include_directories: root, dependencies: [weft, threads],
)
test_collectives = executable(
  'test-collectives', 'end_to_end/test_collectives.cc',
  include_directories: root, dependencies: [weft, threads],
)
test(
  'end-to-end', find_program('pytest-3', 'pytest'),
  args: [meson.current_source_dir() / 'end_to_end'],
  env: {'WEFT_BUILD': meson.project_build_root()},
  depends: [programs, test_rank, test_endpoint, test_collectives],
  is_parallel: false,
  timeout: 900,
)
