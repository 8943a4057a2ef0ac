project(
  'weft', 'cpp', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20', 'c_std=c11', 'buildtype=release', 'warning_level=2',
    'b_lto=true', 'b_lto_threads=2',
    'libdir=lib',  # Without dpkg-dev Meson picks lib64, where Debian's tools do not look.
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-Wshadow', '-Wno-missing-field-initializers', '-ffunction-sections', '-fdata-sections',
  language: 'cpp',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'cpp')
if get_option('werror') and cpp.get_id() == 'gcc'
  # Two types of one name show only when linking, which Meson's option leaves out.
  add_project_link_arguments('-Werror=odr', language: 'cpp')
endif
if host_machine.cpu_family() == 'x86_64'
  # What DPDK needs anyway. Wider vectors are chosen at run time.
  add_project_arguments('-march=corei7', '-mtune=generic', language: 'cpp')
  # GCC would copy and clear small structs with `rep`, which takes longer than parsing a header.
  add_project_arguments(cpp.get_supported_arguments('-mstringop-strategy=libcall'), language: 'cpp')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

# Programs and libweft find each other by relative paths, so an installed tree can be moved.
prefix = get_option('prefix')
helpers_dir = get_option('libexecdir') / 'weft'
realpath = find_program('realpath')
relative = {}
foreach name, ends : {
  'bin_to_helpers': [get_option('bindir'), helpers_dir],
  'lib_to_helpers': [get_option('libdir'), helpers_dir],
  'lib_to_include': [get_option('libdir'), get_option('includedir')],
  'helpers_to_lib': [helpers_dir, get_option('libdir')],
}
  relative += {
    name: run_command(realpath, '-ms', '--relative-to', prefix / ends[0], prefix / ends[1],
                      check: true).stdout().strip(),
  }
endforeach
build_config = configuration_data()
build_config.set_quoted('WEFT_VERSION', meson.project_version())
build_config.set_quoted('WEFT_BINDIR_TO_HELPERS', relative['bin_to_helpers'])
build_config.set_quoted('WEFT_LIBDIR_TO_HELPERS', relative['lib_to_helpers'])
configure_file(output: 'build_config.h', configuration: build_config)

root = include_directories('.')
absl = []
foreach part : ['statusor', 'strings', 'str_format', 'flat_hash_map', 'node_hash_set', 'time']
  absl += dependency('absl_' + part)
endforeach
threads = dependency('threads')
json = dependency('nlohmann_json')
gflags = dependency('gflags')
protobuf = dependency('protobuf')
grpc = dependency('grpc++')
dpdk = dependency('libdpdk', version: '>=22.11', include_type: 'system')

# Each layer is a static library that may use only those before it.
layer = {
  'include_directories': root,
  'implicit_include_directories': false,
  'gnu_symbol_visibility': 'inlineshidden',
  'build_by_default': false,
}
# Code off the data path builds faster with less optimisation.
off_data_path = ['optimization=1']
control_layer = layer + {'override_options': off_data_path + ['b_lto=false']}
subdir('proto')
subdir('dataplane/base')
subdir('dataplane/transport')
subdir('dataplane/forwarding')
subdir('dataplane/port')
subdir('control/fabric')
subdir('control/agent')
subdir('dataplane/collective')
subdir('control/management')
subdir('control/daemon')
subdir('dataplane/switch')
subdir('dataplane/endpoint')
subdir('tools')

# What users get is declared here, so that it all lands at the top of the build directory.
exports = meson.current_source_dir() / 'dataplane/endpoint/exports.map'
libweft = shared_library(
  'weft', api_sources,
  version: meson.project_version(),
  dependencies: endpoint,
  include_directories: public_include,
  gnu_symbol_visibility: 'inlineshidden',
  # Never unloaded: its thread and its fork handler outlive a dlclose.
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-z,nodelete'],
  link_depends: exports,
  install: true,
)
weft = declare_dependency(link_with: libweft, include_directories: public_include)
meson.override_dependency('weft', weft)

programs = [
  executable('weft', cli_sources, dependencies: [cli, manage, transport_bench],
             override_options: off_data_path, install: true),
  executable('weft-switch', switch_sources, dependencies: switch_deps, install: true),
  executable('weft-controller', controller_sources, dependencies: controller_deps,
             override_options: off_data_path, install: true),
]
helpers = {
  'weft-agent': [agent_sources, [agent]],
  'weft-bench-rank': ['tools/bench/weft_rank.cc', [bench_rank, weft]],
  'weft-bench-switch': [switch_bench_sources, switch_bench_deps],
  'weft-bench-transport': ['tools/bench/transport/weft_rank.cc', [transport_rank, weft]],
}
if openmpi.found()
  helpers += {'weft-bench-mpi': ['tools/bench/mpi_rank.cc', [bench_rank, openmpi]]}
endif
if gloo.found()
  helpers += {'weft-bench-gloo': ['tools/bench/gloo_rank.cc', [bench_rank, gloo]]}
endif
if libfabric.found()
  helpers += {
    'weft-bench-libfabric': ['tools/bench/transport/libfabric_rank.cc', [transport_rank, libfabric]],
  }
endif
foreach name, helper : helpers
  programs += executable(
    name, helper[0],
    dependencies: helper[1],
    install: true,
    install_dir: helpers_dir,
    install_rpath: '$ORIGIN' / relative['helpers_to_lib'],
  )
endforeach
programs += executable('example-allreduce', 'examples/allreduce.c', dependencies: weft)
programs += executable('example-transport', 'examples/transport.c', dependencies: weft)

install_headers(public_headers, subdir: 'weft')
import('pkgconfig').generate(
  name: 'weft',
  description: 'Collectives that a Weft switch reduces',
  libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}', '-lweft'],
)
configure_file(
  input: 'cmake/weft-config.cmake.in',
  output: 'weft-config.cmake',
  configuration: {'LIB_TO_INCLUDE': relative['lib_to_include']},
  install_dir: get_option('libdir') / 'cmake/weft',
)

if get_option('tests') or get_option('fuzz')
  subdir('tests')
endif
