store_deps = [fabric, dependency('sqlite3')]
store = declare_dependency(
  link_with: static_library('store', 'store.cc', dependencies: store_deps, kwargs: control_layer),
  dependencies: store_deps,
)

controller_sources = files('controller.cc', 'main.cc', 'service.cc', 'streams.cc')
controller_deps = [store, agent, management, gflags]
