"""Makes a write safe to send again, by its `Idempotency-Key`."""
