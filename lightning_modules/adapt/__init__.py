"""Adapting a frozen policy."""
