# Nine hosts on one switch: enough for an 8:1 incast, at a rate that one core can keep up with.
name: star
fabric: {shape: star, hosts: 9}
links: {rate: 1G}
