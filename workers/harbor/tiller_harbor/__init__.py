"""Tiller as an agent for Harbor: `harbor run --agent tiller_harbor:Tiller`."""

from .agent import Tiller

__all__ = ["Tiller"]
