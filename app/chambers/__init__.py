"""Logs of a chamber's temperature and humidity, and the deviations that follow from them."""
