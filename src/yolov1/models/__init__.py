"""The networks, the grid they predict on, and the loss."""
