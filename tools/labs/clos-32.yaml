# The 32-host fabric on which Weft is compared with the UEC's simulator. It is meant for `weft sim`.
name: clos-32
fabric: {shape: clos, leaves: 8, spines: 4, hosts_per_leaf: 4}
links: {rate: 100G, delay: 1us}
