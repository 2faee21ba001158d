"""Jinja templates of Rev scripts."""
