"""What every layer shares: errors, settings, the ledger and the result."""
