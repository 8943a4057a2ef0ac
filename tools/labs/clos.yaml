# Two leaves with four paths between them, so that spraying and ECMP differ.
name: clos
fabric: {shape: clos, leaves: 2, spines: 4, hosts_per_leaf: 4}
links: {rate: 1G, delay: 1us}
switches: {trimming: true, congestion: nscc}
hosts: {paths: mixed}
