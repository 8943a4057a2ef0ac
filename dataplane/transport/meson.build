transport_deps = [base, dependency('libcrypto', version: '>=3.0')]
gcm_sources = ['gcm_openssl.cc']
if host_machine.cpu_family() == 'x86_64'
  transport_deps += cpp.find_library('IPSec_MB', has_headers: 'intel-ipsec-mb.h')
  gcm_sources += 'gcm_ipsec_mb.cc'
endif
transport = declare_dependency(
  link_with: static_library(
    'transport',
    ['config.cc', 'connectionless.cc', 'credit_scheduler.cc', 'endpoint.cc', 'framing.cc',
     'loss_detector.cc', 'nscc.cc', 'packet_key.cc', 'path_selector.cc', 'peer.cc',
     'peer_receive.cc', 'receiver.cc', 'sealer.cc', 'secure_domain.cc', 'send_window.cc',
     'sender.cc', 'sender_transmit.cc', 'source_table.cc'] + gcm_sources,
    dependencies: transport_deps,
    kwargs: layer,
  ),
  dependencies: transport_deps,
)
