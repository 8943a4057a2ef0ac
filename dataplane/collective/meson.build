# The kernels keep vectors in structs, which SVE forbids. SSSE3 is the baseline, and SSE4 adds nothing.
highway = declare_dependency(
  dependencies: dependency('libhwy'),
  compile_args: '-DHWY_DISABLED_TARGETS=(HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)',
)
fold_sources = files(
  'fold.cc', 'kernels/kernel.cc', 'kernels/plan.cc',
)
collective_deps = [transport, highway]
collective = declare_dependency(
  link_with: static_library(
    'collective',
    ['aggregation.cc', 'aggregation_faults.cc', 'aggregator.cc', 'call.cc', 'combiner.cc',
     'exchange.cc', 'group_plan.cc', 'member.cc', 'member_faults.cc', 'stream_copy.cc'],
    fold_sources,
    dependencies: collective_deps,
    kwargs: layer,
  ),
  dependencies: collective_deps,
)
