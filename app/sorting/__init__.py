"""Sorting mode: fruit are numbered as they come, judged and, with an arm, put in a bin."""
