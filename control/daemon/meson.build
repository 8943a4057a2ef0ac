controller_sources = files('main.cc', 'service.cc')
controller_deps = [fabric, rpc, gflags]
