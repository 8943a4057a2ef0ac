# Two switches joined by two links, of which one is slow and loses frames.
name: explicit
topology:
  link_defaults: {rate: 1G, delay: 1us}
  nodes:
    alice: {kind: host}
    bob: {kind: host}
    carol: {kind: host}
    dave: {kind: host}
    west: {kind: switch}
    east: {kind: switch}
  links:
    - endpoints: ["alice:eth0", "west:eth1"]
    - endpoints: ["bob:eth0", "west:eth2"]
    - endpoints: [carol, east]
    - endpoints: [dave, east]
    - endpoints: ["west:good", "east:good"]
    - endpoints: ["west:poor", "east:poor"]
      rate: 250M
      loss: 0.1%
