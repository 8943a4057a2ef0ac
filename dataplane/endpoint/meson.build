public_include = include_directories('include')
public_headers = files(
  'include/weft/transport.h', 'include/weft/transport.hpp', 'include/weft/weft.h',
  'include/weft/weft.hpp',
)

endpoint_deps = [collective, port, json, declare_dependency(include_directories: public_include)]
endpoint = declare_dependency(
  link_with: static_library(
    'endpoint',
    ['agent_link.cc', 'communicator.cc', 'driver.cc', 'host.cc', 'join.cc', 'message_endpoint.cc',
     'messages/atomics.cc', 'messages/checks.cc', 'messages/initiator.cc', 'messages/matcher.cc',
     'messages/messenger.cc', 'messages/operation.cc', 'messages/regions.cc', 'messages/target.cc',
     'settings.cc', 'station.cc'],
    dependencies: endpoint_deps,
    kwargs: layer,
  ),
  dependencies: endpoint_deps,
)

api_sources = files('api.cc', 'calls_api.cc', 'handles.cc', 'transport_api.cc')
