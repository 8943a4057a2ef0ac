# clos-32.yaml with one uplink at a quarter of the rate, which good spraying learns to spare.
name: clos-32-slow-uplink
fabric: {shape: clos, leaves: 8, spines: 4, hosts_per_leaf: 4}
links: {rate: 100G, delay: 1us}
overrides:
  - {endpoints: [leaf0, spine0], rate: 25G}
