"""The losses. Each maps a head's output and the ground truth to named terms."""
