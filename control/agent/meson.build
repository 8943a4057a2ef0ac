agent_deps = [base, rpc]
agent = declare_dependency(
  link_with: static_library(
    'agent',
    ['connect.cc', 'operator_link.cc', 'switch_link.cc'],
    dependencies: agent_deps,
    kwargs: control_layer,
  ),
  dependencies: agent_deps,
)

agent_sources = files('agent_main.cc', 'relay.cc')
