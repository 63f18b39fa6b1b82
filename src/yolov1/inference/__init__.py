"""From a trained network to boxes on pictures."""
