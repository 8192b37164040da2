"""Captures that arrive as files: photos, spectra, thermal images and time series."""
