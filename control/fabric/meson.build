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
