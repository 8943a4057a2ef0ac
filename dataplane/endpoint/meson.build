endpoint_deps = [collective, port, json]
endpoint = declare_dependency(
  link_with: static_library(
    'endpoint',
    ['agent_link.cc', 'communicator.cc', 'host.cc', 'join.cc', 'settings.cc'],
    dependencies: endpoint_deps,
    kwargs: layer,
  ),
  dependencies: endpoint_deps,
)

api_sources = files('api.cc')
public_include = include_directories('include')
public_headers = files('include/weft/weft.h', 'include/weft/weft.hpp')
