"""Yocto layers."""
