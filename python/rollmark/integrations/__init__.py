"""Adapters for trainers and for Ray. Each imports the other package only when it needs it."""

from rollmark.integrations import openrlhf, ray, slime, trl, verl

__all__ = ["openrlhf", "ray", "slime", "trl", "verl"]
