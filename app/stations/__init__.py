"""The rigs that the server knows, and their health."""
