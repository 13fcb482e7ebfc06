"""Shoes, SafeBox and the one-robot adaptation task."""
