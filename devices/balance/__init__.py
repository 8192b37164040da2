"""Serial balances."""
