"""A run or a sweep from start to finish: its folder, launch and signals."""
