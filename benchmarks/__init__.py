"""Measurements of speed, size and quality, made from outside through the HTTP API."""
