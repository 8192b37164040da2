"""Jinja2 pages. It is a package so that an installed fruitlab can find them."""
