port_deps = [base]
port = declare_dependency(
  link_with: static_library(
    'port',
    ['port.cc', 'shm_pool.cc', 'shm_port.cc', 'sleep.cc', 'udp_inlet.cc', 'udp_port.cc',
     'udp_socket.cc'],
    dependencies: port_deps,
    kwargs: layer,
  ),
  dependencies: port_deps,
)

dpdk_port_deps = [port, dpdk]
dpdk_port = declare_dependency(
  link_with: static_library(
    'dpdk_port',
    ['dpdk_port.cc', 'eal.cc', 'mbuf_pool.cc'],
    dependencies: dpdk_port_deps,
    kwargs: layer,
  ),
  dependencies: dpdk_port_deps,
)
