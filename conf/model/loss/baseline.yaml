kind: baseline # torchvision's own for the head
