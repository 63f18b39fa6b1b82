kind: ssd
