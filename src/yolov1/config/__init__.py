"""Composing a config, checking it, and turning it into objects."""
