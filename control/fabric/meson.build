fabric_deps = [base, messages]
fabric = declare_dependency(
  link_with: static_library(
    'fabric',
    ['admission.cc', 'fabric.cc', 'group.cc', 'switch_record.cc'],
    dependencies: fabric_deps,
    kwargs: control_layer,
  ),
  dependencies: fabric_deps,
)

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
