# The 128-host fabric on which Weft is compared with the UEC's simulator. It is meant for `weft sim`.
name: clos-128
fabric: {shape: clos, leaves: 16, spines: 8, hosts_per_leaf: 8}
links: {rate: 100G, delay: 1us}
