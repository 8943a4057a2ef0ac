manage_deps = [agent, lab_model, json, dependency('libcrypto', version: '>=3.0')]
manage = declare_dependency(
  link_with: static_library(
    'manage',
    ['certificates.cc', 'diagnosis.cc', 'why.cc'],
    dependencies: manage_deps,
    kwargs: control_layer,
  ),
  dependencies: manage_deps,
)
