transport_deps = [base]
transport = declare_dependency(
  link_with: static_library(
    'transport',
    ['config.cc', 'connectionless.cc', 'credit_scheduler.cc', 'endpoint.cc', 'framing.cc',
     'loss_detector.cc', 'nscc.cc', 'path_selector.cc', 'peer.cc', 'peer_receive.cc', 'receiver.cc',
     'send_window.cc', 'sender.cc', 'sender_transmit.cc'],
    dependencies: transport_deps,
    kwargs: layer,
  ),
  dependencies: transport_deps,
)
