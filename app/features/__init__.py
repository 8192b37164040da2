"""Backbone features of the images in datasets, kept so that each is worked out once for the whole lab."""
