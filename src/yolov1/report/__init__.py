"""Figures and pages about detectors that have been scored."""
