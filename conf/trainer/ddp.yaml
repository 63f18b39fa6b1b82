defaults:
  - default
  - _self_

strategy: ddp
devices: auto # every GPU of the node
