"""Scoring and watching exported policies."""
