transport_rank = declare_dependency(
  link_with: static_library(
    'transport_rank',
    ['contents.cc', 'exchange.cc', 'flows.cc', 'inbox.cc', 'initiator.cc', 'ledger.cc',
     'ping_pong.cc', 'rank.cc', 'stream.cc', 'target.cc', 'window.cc'],
    dependencies: bench_rank,
    kwargs: layer,
  ),
  dependencies: bench_rank,
)

transport_bench_deps = [cli, transport_rank]
transport_bench = declare_dependency(
  link_with: static_library(
    'transport_bench',
    ['bench.cc', 'figures.cc', 'plan.cc', 'report_json.cc', 'report_table.cc'],
    dependencies: transport_bench_deps,
    kwargs: control_layer,
  ),
  dependencies: transport_bench_deps,
)

libfabric = dependency('libfabric', version: '>=1.17', required: get_option('peers'),
                       include_type: 'system')
