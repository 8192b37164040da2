"""The default model: many features of each stream, and a blend of simple learners. See docs/auto.md."""
