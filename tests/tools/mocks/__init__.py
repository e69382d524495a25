"""Mock services, one module for each protocol. Each does just what its clients need."""
