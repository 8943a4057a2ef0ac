management_deps = [lab_model, messages, gnmi, json, dependency('prometheus-cpp-pull')]
management = declare_dependency(
  link_with: static_library(
    'management',
    ['data_tree.cc', 'encoding.cc', 'gnmi_service.cc', 'metric_families.cc', 'metrics.cc',
     'models.cc', 'pod_edits.cc', 'query.cc', 'subscription.cc'],
    dependencies: management_deps,
    kwargs: control_layer,
  ),
  dependencies: management_deps,
)
