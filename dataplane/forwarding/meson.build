forwarding = declare_dependency(
  link_with: static_library(
    'forwarding',
    ['egress.cc', 'forwarder.cc', 'routes.cc', 'survey.cc'],
    dependencies: base,
    kwargs: layer,
  ),
  dependencies: base,
)
