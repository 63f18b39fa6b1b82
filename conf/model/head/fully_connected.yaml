kind: fully_connected
bottleneck: null
width: 4096
dropout: 0.5
