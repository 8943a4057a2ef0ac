inspect_deps = [port, json, dependency('libpcap')]
inspect = declare_dependency(
  link_with: static_library(
    'inspect',
    ['capture.cc', 'capture_reader.cc', 'datagram.cc', 'decode.cc', 'dissector.cc',
     'field_writer.cc', 'names.cc', 'output.cc', 'pcapng.cc', 'print_packet.cc', 'print_pds.cc',
     'print_ses.cc'],
    dependencies: inspect_deps,
    kwargs: control_layer,
  ),
  dependencies: inspect_deps,
)

install_data('../wireshark/uet.lua', install_dir: get_option('datadir') / 'weft')
