wire_deps = [absl, dependency('libisal'), declare_dependency(include_directories: root)]
wire = declare_dependency(
  link_with: static_library(
    'wire',
    ['address.cc', 'arp.cc', 'crc.cc', 'envelope.cc', 'fault.cc', 'pds.cc', 'ses.cc', 'tss.cc'],
    dependencies: wire_deps,
    kwargs: layer,
  ),
  dependencies: wire_deps,
)

protoc = [find_program('protoc'), '--proto_path=' + meson.project_source_root()]
grpc_out = [
  '--grpc_out=' + meson.project_build_root(),
  '--plugin=protoc-gen-grpc=' + find_program('grpc_cpp_plugin').full_path(),
]
schema = meson.current_source_dir() / 'control.proto'
schemas = [schema, meson.current_source_dir() / 'management.proto']
messages_code = custom_target(
  output: ['control.pb.cc', 'control.pb.h', 'management.pb.cc', 'management.pb.h'],
  depend_files: schemas,
  command: [protoc, '--cpp_out=' + meson.project_build_root(), schemas],
)
rpc_code = custom_target(
  output: ['control.grpc.pb.cc', 'control.grpc.pb.h'],
  depend_files: schema,
  command: [protoc, grpc_out, schema],
)
messages = declare_dependency(
  link_with: static_library('messages', messages_code, dependencies: protobuf, kwargs: control_layer),
  sources: [messages_code[1], messages_code[3]],
  dependencies: [protobuf, wire],
)
rpc = declare_dependency(
  link_with: static_library('rpc', rpc_code, dependencies: [grpc, messages], kwargs: control_layer),
  sources: rpc_code[1],
  dependencies: [grpc, messages],
)

gnmi_schema = meson.current_source_dir() / 'gnmi.proto'
gnmi_code = custom_target(
  output: ['gnmi.pb.cc', 'gnmi.grpc.pb.cc', 'gnmi.pb.h', 'gnmi.grpc.pb.h'],
  depend_files: gnmi_schema,
  command: [protoc, '--cpp_out=' + meson.project_build_root(), grpc_out, gnmi_schema],
)
gnmi = declare_dependency(
  link_with: static_library('gnmi', gnmi_code, dependencies: [grpc, protobuf], kwargs: control_layer),
  sources: [gnmi_code[2], gnmi_code[3]],
  dependencies: [grpc, protobuf],
)

install_subdir('yang', install_dir: get_option('datadir') / 'weft')
