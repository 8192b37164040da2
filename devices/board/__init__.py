"""The sensor board: a 6×6 pressure array and a vibration film."""
