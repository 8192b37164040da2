"""The optional Elfin arm, which carries fruit between poses that were taught on its pendant."""
