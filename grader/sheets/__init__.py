"""Renders sheets and worked solutions as notebooks, HTML and PDF."""
