transport_deps = [base]
transport = declare_dependency(
  link_with: static_library(
    'transport',
    ['endpoint.cc', 'framing.cc', 'loss_detector.cc', 'nscc.cc', 'peer.cc', 'receiver.cc',
     'send_window.cc', 'sender.cc'],
    dependencies: transport_deps,
    kwargs: layer,
  ),
  dependencies: transport_deps,
)
