lab_model_deps = [base, dependency('yaml-cpp')]
lab_model = declare_dependency(
  link_with: static_library(
    'lab_model',
    ['lab_file.cc', 'lab_graph.cc', 'lab_limits.cc', 'lab_links.cc', 'lab_shape.cc',
     'lab_writer.cc', 'quantities.cc', 'shapes.cc', 'user_input.cc', 'yaml_tree.cc',
     '../../tools/sim/traffic_file.cc', '../../tools/sim/traffic_line.cc'],
    dependencies: lab_model_deps,
    kwargs: control_layer,
  ),
  dependencies: lab_model_deps,
)

stored_schema = meson.current_source_dir() / 'stored.proto'
stored_code = custom_target(
  output: ['stored.pb.cc', 'stored.pb.h'],
  depend_files: stored_schema,
  command: [protoc, '--cpp_out=' + meson.project_build_root(), stored_schema],
)

fabric_deps = [
  lab_model, messages, dependency('libcrypto'), declare_dependency(sources: stored_code[1]),
]
fabric = declare_dependency(
  link_with: static_library(
    'fabric',
    ['admission.cc', 'fabric.cc', 'fabric_pods.cc', 'fabric_switch.cc', 'group.cc',
     'group_moves.cc', 'key_ring.cc', 'placer.cc', 'pod_settings.cc', 'pods.cc', 'roster.cc',
     'secrets.cc', 'switch_process.cc', 'switch_record.cc', 'trees.cc', stored_code[0]],
    dependencies: fabric_deps,
    kwargs: control_layer,
  ),
  dependencies: fabric_deps,
)
