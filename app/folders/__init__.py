"""The folders that stations watch, and the study that each feeds."""
